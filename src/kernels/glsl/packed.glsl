// Decoding quantized weights, which kernels/packed.h lays out. The includer defines CODING, BOOKS
// (how many matrices it reads) and EXACT (whether each bit counts), and the macros `packed_matrix`,
// `packed_outputs` and `packed_inputs`.
const bool PACKED = CODING != 0;
const uint LOW_BITS = TRD_LOW_BITS(CODING), HIGH_BITS = TRD_HIGH_BITS(CODING);
const uint SCALES = TRD_SCALES(CODING), BOOK_ENTRIES = TRD_BOOK_ENTRIES(CODING);
const bool CROSSES_ROWS = SCALES >= TRD_SCALES_FLAT;
const bool IN_HALVES = SCALES == TRD_SCALES_SUB_HALVES || SCALES == TRD_SCALES_SUB_MIN_HALVES;
const bool HAS_MINIMUM = SCALES == TRD_SCALES_HALF_MIN || SCALES == TRD_SCALES_SUB_MIN ||
                         SCALES == TRD_SCALES_SUB_MIN_HALVES;
const uint RUN_BYTES = 4 * TRD_PACKED_PANEL; // from one of a row's words to the next

shared float books[BOOK_ENTRIES != 0 ? BOOKS * BOOK_ENTRIES : 1];

// A row of the matrix at `address`, whose book is number `book`.
struct PackedRow {
    uint64_t address;
    uint row, book;
};

float load_float(uint64_t address)
{
    return uintBitsToFloat(Constant(address).bits);
}

uint64_t book_address(uint64_t address)
{
    return address + trd_book_offset(packed_matrix, packed_outputs);
}

// The whole group calls this before it decodes anything.
void load_books(uint64_t first, uint64_t second)
{
    if (BOOK_ENTRIES == 0)
        return;
    for (uint i = thread_index(); i < BOOKS * BOOK_ENTRIES; i += THREADS) {
        uint64_t book = book_address(i < BOOK_ENTRIES ? first : second);
        books[i] = load_float(element(book, TRD_F32, i & BOOK_ENTRIES - 1));
    }
    barrier(); // they are written
}

// The row's place in the run at `offset` of its panel, whose values have `size` bytes.
uint64_t in_panel(PackedRow r, uint offset, uint size)
{
    return r.address + uint64_t(r.row / TRD_PACKED_PANEL) * packed_matrix.stride +
           r.row % TRD_PACKED_PANEL * size + offset;
}

#define codes_address(r, unit) in_panel(r, trd_codes_offset(CODING, unit), 4)
#define super_address(r, unit) in_panel(r, trd_super_offset(CODING, packed_inputs, unit), 4)
#define entry_address(r, unit)                                                                     \
    in_panel(r, trd_scale_offset(CODING, packed_inputs, TRD_BLOCK_SHIFT(packed_matrix), unit),     \
             trd_scale_bytes(SCALES))

// Which of a unit's words hold the low and the high bits of one of its eight quads.
#define low_word(quad) ((quad)*LOW_BITS / 8)
#define high_word(quad) (LOW_BITS + (quad)*HIGH_BITS / 8)

// The bits of the scale of a weight in a block that may cross rows.
uint crossing_scale(PackedRow r, uint input_index)
{
    uint64_t index = uint64_t(min(r.row, packed_outputs - 1)) * packed_inputs +
                     min(input_index, packed_inputs - 1);
    uint64_t block = index >> TRD_BLOCK_SHIFT(packed_matrix);
    uint64_t tail = element(book_address(r.address), TRD_F32, BOOK_ENTRIES);
    if (SCALES == TRD_SCALES_FLAT)
        return Constant(element(tail, TRD_F32, block)).bits;
    uint code = uint(Byte(tail + TRD_NESTED_CODES + block).bits);
    uint64_t scales = tail + trd_nested_scales_offset(packed_matrix, packed_outputs, packed_inputs);
    precise float scale =
        load_float(element(tail + TRD_NESTED_LEVELS, TRD_F32, code)) *
            load_float(element(scales, TRD_F32, block >> TRD_NESTED_SHIFT(packed_matrix))) +
        load_float(tail);
    return floatBitsToUint(scale);
}

// A unit's scales as they are kept: its entry and its super. Where blocks cross rows, these are the
// scales of its first weight and of its last.
uvec2 load_scales(PackedRow r, uint unit)
{
    if (CROSSES_ROWS)
        return uvec2(crossing_scale(r, unit * TRD_UNIT),
                     crossing_scale(r, unit * TRD_UNIT + TRD_UNIT - 1));
    uint64_t at = entry_address(r, unit);
    uint size = trd_scale_bytes(SCALES);
    return uvec2(size == 4   ? Constant(at).bits
                 : size == 2 ? uint(ConstantHalf(at).bits)
                             : uint(ConstantByte(at).bits),
                 trd_has_supers(SCALES) ? Constant(super_address(r, unit)).bits : 0);
}

// The scale and the minimum of one half of a unit, if blocks do not cross rows.
vec2 decode_scales(uvec2 kept, uint half_index)
{
    vec2 super = unpack_pair(kept.y, TRD_F16);
    uint byte = (IN_HALVES ? kept.x >> 8 * half_index : kept.x) & 0xFF;
#ifdef METAL // SPIRV-Cross (1.3.239) cannot switch on a derived constant
    uint scales = SCALES;
    switch (scales) {
#else
    switch (SCALES) {
#endif
    case TRD_SCALES_HALF: return vec2(unpack_pair(kept.x, TRD_F16).x, 0);
    case TRD_SCALES_HALF_MIN: return uintBitsToFloat(floatBitsToUint(unpack_pair(kept.x, TRD_F16)) ^
                                                     uvec2(0, 0x80000000u));
    case TRD_SCALES_POWER:
        return vec2(uintBitsToFloat(byte < 2 ? 0x200000u << byte : byte - 1 << 23), 0);
    case TRD_SCALES_SUB:
    case TRD_SCALES_SUB_HALVES: return vec2(super.x * float(int(byte << 24) >> 24), 0);
    case TRD_SCALES_SUB_MIN: return super * vec2(byte, kept.x >> 8 & 0xFF);
    case TRD_SCALES_SUB_MIN_HALVES: return super * vec2(byte & 15, byte >> 4);
    case TRD_SCALES_ROW: return vec2(uintBitsToFloat(kept.x) * (EXACT ? 1 : TRD_ROW_FACTOR), 0);
    default: return vec2(uintBitsToFloat(kept.x), 0);
    }
}

// GPUs are slow to convert integers, so a code is made a number by way of its bits. With no zero to
// take off, it is read as a subnormal f16. Else it goes in the mantissa of an f32, from which the
// implicit bit is taken off along with the zero.
const uint ZERO = TRD_ZERO(CODING);
const bool AS_HALVES = (BOOK_ENTRIES | ZERO) == 0 && NATIVE_F16 != 0;
#define READING_GAIN (AS_HALVES ? 16777216.0 : 1.0)

// A quad's levels, divided by READING_GAIN.
vec4 readings_of(uint low, uint high, uint quad, uint book)
{
    const uint ONES = 0x01010101u, MASK = (1 << LOW_BITS + HIGH_BITS) - 1;
    const uint LOWS = ((1 << LOW_BITS) - 1) * ONES;
    uint codes = low, shift = quad * LOW_BITS % 8;
    if (HIGH_BITS != 0) {
        codes = low >> shift & LOWS | high >> quad * HIGH_BITS % 8 << LOW_BITS & ~LOWS;
        shift = 0;
    }
    if (AS_HALVES)
        return unpack_quad(uvec2(codes) >> shift + uvec2(0, 8) & MASK * 0x10001u, TRD_F16);
    if (BOOK_ENTRIES != 0) {
        uvec4 at = (uvec4(codes) >> shift + uvec4(0, 16, 8, 24) & MASK) + book * BOOK_ENTRIES;
        return vec4(books[at.x], books[at.y], books[at.z], books[at.w]);
    }
    uvec4 shifts = shift + uvec4(0, 0, 8, 8), exponents = 150 - shifts << 23;
    uvec4 mantissas = uvec2(codes, codes >> 16).xyxy & uvec4(MASK) << shifts;
    precise vec4 levels = uintBitsToFloat(exponents | mantissas) -
                          uintBitsToFloat(exponents | uvec4(ZERO) << shifts);
    return levels;
}

// GPUs may flush a subnormal f32, so a product that could be one is taken 2^64 times as large.
vec4 exact_product(vec4 levels, vec4 scales)
{
    precise vec4 product = levels * scales;
    uvec4 sizes = floatBitsToUint(scales) & 0x7FFFFFFFu;
    bvec4 tiny = lessThan(sizes, uvec4(32 << 23));
    if (SCALES != TRD_SCALES_POWER && SCALES < TRD_SCALES_BLOCK || !any(tiny))
        return product;
    vec4 raised = mix(uintBitsToFloat(sizes + (64 << 23)), vec4(sizes) * exp2(-85.0),
                      lessThan(sizes, uvec4(1 << 23)));
    precise vec4 size = abs(levels) * raised;
    bvec4 subnormal = lessThan(size, vec4(exp2(-62.0)));
    vec4 steps = mix(vec4(0), size, subnormal) * exp2(85.0); // the others might not fit a uint
    uvec4 lowered = mix(floatBitsToUint(size) - (64 << 23), uvec4(roundEven(steps)), subnormal);
    uvec4 signs = (floatBitsToUint(levels) ^ floatBitsToUint(scales)) & 0x80000000u;
    return mix(product, uintBitsToFloat(lowered | signs), tiny);
}

// The weights of a unit's quad, times `gain` unless they are EXACT.
vec4 weights_of(PackedRow r, uint unit, uint quad, vec4 readings, uvec2 kept, uint half_index,
                float gain)
{
    vec2 both = decode_scales(kept, half_index);
    vec4 scales = both.xxxx;
    if (CROSSES_ROWS) {
        uint block = 1 << TRD_BLOCK_SHIFT(packed_matrix);
        uint within = (r.row * packed_inputs + unit * TRD_UNIT & block - 1) + 4 * quad;
        scales = uintBitsToFloat(
            mix(kept.xxxx, kept.yyyy, greaterThanEqual(within + uvec4(0, 1, 2, 3), uvec4(block))));
    }
    if (!EXACT) {
        scales = scales * gain * READING_GAIN;
        return HAS_MINIMUM ? fma(readings, scales, both.yyyy * -gain) : readings * scales;
    }
    precise vec4 weights = exact_product(readings * READING_GAIN, scales);
    if (SCALES == TRD_SCALES_ROW)
        return exact_product(vec4(TRD_ROW_FACTOR), weights);
    return HAS_MINIMUM ? weights - both.y : weights;
}

// The weights of `quads` quads from quad `first` of a unit on, as they were loaded. `quads` is 1, 2
// or 4, and divides `first`.
struct Codes {
    uvec4 low;
    uint high;
    uvec2 scales;
};

Codes load_codes(PackedRow r, uint unit, uint first, uint quads)
{
    uint64_t words = codes_address(r, unit);
    Codes codes = Codes(uvec4(0), 0, load_scales(r, unit));
    [[unroll]] for (uint i = 0; i < 4; i++)
        if (i * 8 < quads * LOW_BITS)
            codes.low[i] = Constant(words + (low_word(first) * RUN_BYTES) + i * RUN_BYTES).bits;
    if (HIGH_BITS != 0)
        codes.high = Constant(words + high_word(first) * RUN_BYTES).bits;
    return codes;
}

// Quad `i` of them.
vec4 decode(Codes codes, PackedRow r, uint unit, uint first, uint i, float gain)
{
    vec4 readings = readings_of(codes.low[low_word(i)] >> first * LOW_BITS % 8,
                                codes.high >> first * HIGH_BITS % 8, i, r.book);
    return weights_of(r, unit, first + i, readings, codes.scales, first / 4, gain);
}

// The four weights of a row from input `first` on, which is a multiple of 4.
vec4 load_packed_quad(PackedRow r, uint first)
{
    uint unit = first / TRD_UNIT, quad = first % TRD_UNIT / 4;
    return decode(load_codes(r, unit, quad, 1), r, unit, quad, 0, 1);
}
