"""Cache writes, block copies and FP8 conversion, all bit for bit."""

import math

import oracle
import pytest
import torch
from dice import BF16, E4M3, E5M2, F16, F32, FLOATS, FP8, FP8_NAMES, Dice, bits, random_cases

import treadle

every_fp8 = pytest.mark.parametrize("fp8", FP8)


def junk(dice, shape, dtype):
    """Random bits, NaN among them."""
    wide = (*shape[:-1], shape[-1] * dtype.itemsize)
    return (dice.uniform_tensor(*wide) * 256).to(torch.uint8).view(dtype)


def random_indices(dice, values):
    tensor = dice.scatter(torch.tensor(values, dtype=dice.choice([torch.int32, torch.int64])))
    return dice.choice([values, tensor, tensor.numpy()])


@random_cases(
    150,
    quick=[(F16, E4M3, True), (BF16, BF16, False)],
    slow=[(F32, E5M2, False), (F32, F16, True)],
)
def test_random_writes(device, seed, kind):
    dice = Dice(seed)
    dtype, cache_type, split = kind or (
        dice.choice(FLOATS),
        dice.choice(FLOATS + FP8),
        dice.chance(0.5),
    )
    blocks, size, heads = dice.length(9), dice.choice([8, 16, 32, 128]), dice.length(5)
    widths = [16 * dice.length(16) if split else dice.width(), dice.width()]
    slots = dice.sample(range(-2, blocks * size + 2), dice.length(blocks * size))
    scales = [dice.choice([1.0, 0.25, 0.003, 1.7]) for _ in widths]
    new = [dice.normal(len(slots), heads, width, dtype=dtype) for width in widths]
    caches = [junk(dice, (blocks, size, heads, width), cache_type) for width in widths]

    expected = [cache.clone() for cache in caches]
    for cache, tokens, scale in zip(expected, new, scales, strict=True):
        for slot, token in zip(slots, oracle.stored(tokens, cache_type, scale), strict=True):
            if 0 <= slot < blocks * size:
                cache[slot // size, slot % size] = token
    if split:
        caches, expected = oracle.split_layout(*caches), oracle.split_layout(*expected)

    caches = [dice.scatter_rows(cache) for cache in caches]
    given, name = dice.name_caches(caches)
    write = treadle.reshape_and_cache_flash
    if split or dice.chance(0.3):
        write = treadle.reshape_and_cache
    new, scales = map(dice.scatter_rows, new), map(dice.wrap_scale, scales)
    write(*new, *given, random_indices(dice, slots), name, *scales, device)
    for cache, wanted in zip(caches, expected, strict=True):
        oracle.assert_same_bits(cache, wanted)


@pytest.mark.parametrize("slot", [-1, -(2**32) + 3, 2**32 + 3])
def test_slot_minus_1_and_others_outside_are_skipped(device, slot):
    tokens = Dice(0).normal(2, 1, 16, dtype=BF16)
    both = torch.zeros(2, 2, 8, 1, 16, dtype=BF16)  # keys and values take turns, block by block
    slots = torch.tensor([slot, 9])
    treadle.reshape_and_cache_flash(tokens, -tokens, *both.unbind(1), slots, "auto", 1, 1, device)
    expected = torch.zeros_like(both)
    expected[1, :, 1] = torch.stack([tokens[1], -tokens[1]])
    oracle.assert_same_bits(both, expected)


def test_tokens_past_the_slots_are_padding():
    tokens, (keys, values) = Dice(0).normal(4, 1, 4), torch.zeros(2, 1, 8, 1, 4)
    treadle.reshape_and_cache_flash(tokens, tokens, keys, values, [0, 1], "auto", 1, 1)
    assert torch.equal(keys[0], torch.cat([tokens[:2], torch.zeros(6, 1, 4)]))


def random_pairs(dice, blocks):
    """No block that is written is in another pair, but one may be read many times."""
    order = dice.sample(range(blocks), blocks)
    cut = dice.randint(1, blocks - 1)
    return [[dice.choice(order[:cut]), target] for target in order[cut:]]


def random_block(dice):
    shape = [dice.length(12) for _ in range(dice.randint(1, 4))]
    return shape, dice.choice([*FLOATS, *FP8, torch.uint8])


def scatter_blocks(dice, cache):
    return dice.scatter(cache, dense=dice.choice([0, cache.dim() - 1, cache.dim() - 1]))


@random_cases(60, quick=[None], slow=[])
def test_random_copies(device, seed, kind):
    dice = Dice(seed)
    blocks, layers, (shape, dtype) = 1 + dice.length(30), dice.length(3), random_block(dice)
    caches = [scatter_blocks(dice, junk(dice, (blocks, *shape), dtype)) for _ in range(2 * layers)]
    pairs = random_pairs(dice, blocks)
    expected = [cache.clone() for cache in caches]
    for cache in expected:
        for source, target in pairs:
            cache[target] = cache[source]

    given = random_indices(dice, [[-1, 0], *pairs, [0, blocks]])
    treadle.copy_blocks(caches[:layers], caches[layers:], given, device)
    for cache, wanted in zip(caches, expected, strict=True):
        oracle.assert_same_bits(cache, wanted)


@random_cases(60, quick=[None], slow=[])
def test_random_swaps(device, seed, kind):
    dice = Dice(seed)
    shape, dtype = random_block(dice)
    src, dst = (scatter_blocks(dice, junk(dice, (dice.length(30), *shape), dtype)) for _ in "ab")
    targets = dice.sample(range(len(dst)), dice.length(len(dst)))
    pairs = [[dice.randrange(len(src)), target] for target in targets]
    before, expected = src.clone(), dst.clone()
    for source, target in pairs:
        expected[target] = src[source]

    treadle.swap_blocks(src, dst, random_indices(dice, [*pairs, [len(src), 0]]), device)
    oracle.assert_same_bits(dst, expected)
    oracle.assert_same_bits(src, before)


def test_nothing_to_write_or_copy(device):
    caches, none = torch.ones(2, 3, 8, 1, 16, dtype=BF16), torch.zeros(0, 1, 16, dtype=BF16)
    treadle.reshape_and_cache(none, none, *caches, [], "auto", 1, 1, device)
    treadle.copy_blocks([caches[0]], [caches[1]], [], device)
    treadle.copy_blocks([], [], [[0, 1]], device)
    treadle.swap_blocks(torch.zeros_like(caches[0]), caches[1], [], device)
    assert (caches == 1).all()


def assert_same_numbers(actual, expected):
    """The same bits, but that any NaN stands for any other."""
    nan = expected.float().isnan()
    assert torch.equal(actual.float().isnan(), nan)
    oracle.assert_same_bits(bits(actual)[~nan], bits(expected)[~nan])


def all_bytes(fp8):
    return torch.arange(256).to(torch.uint8).view(fp8)


@every_fp8
@pytest.mark.parametrize("dtype", FLOATS)
def test_all_256_bytes_decode_and_encode_again(device, fp8, dtype):
    wide, narrow = torch.zeros(256, dtype=dtype), torch.zeros(256, dtype=torch.uint8)
    treadle.convert_fp8(wide, bits(all_bytes(fp8)), 1.0, FP8_NAMES[fp8], device)
    assert_same_numbers(wide, all_bytes(fp8).to(dtype))
    treadle.convert_fp8(narrow, wide, 1.0, FP8_NAMES[fp8], device)
    assert_same_numbers(narrow.view(fp8), oracle.stored(wide, fp8))


def test_e4m3_saturates_at_448_and_keeps_nan_and_subnormals(device):
    values = [448, 464, 465, 1e9, math.inf, -math.inf, 2**-9, 2**-10, 3 * 2**-10, -0.0]
    narrow = torch.zeros(12, dtype=torch.uint8)
    treadle.convert_fp8(narrow, torch.tensor([*values, math.nan, -math.nan]), device=device)
    assert narrow[:10].tolist() == [0x7E] * 5 + [0xFE, 1, 0, 2, 0x80]
    assert (narrow[10:] & 0x7F).tolist() == [0x7F, 0x7F]


@every_fp8
@pytest.mark.parametrize("dtype", [F16, BF16])
@pytest.mark.parametrize("scale", [1.0, 0.37])
def test_every_16_bit_number_encodes_as_in_pytorch(device, fp8, dtype, scale):
    wide = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    narrow = torch.zeros(len(wide), dtype=fp8)
    treadle.convert_fp8(narrow, wide, scale, "auto", device)
    assert_same_numbers(narrow, oracle.stored(wide, fp8, scale))


@every_fp8
@pytest.mark.parametrize("scale", [1.0, 0.37, 3.0])
def test_f32_numbers_at_and_beside_each_tie(device, fp8, scale):
    steps = all_bytes(fp8)[:128].float()
    ties = (steps[1:] + steps[:-1]) / 2 * scale
    wide = torch.cat([ties, ties.nextafter(ties * 2), ties.nextafter(ties / 2)])
    wide = torch.cat([wide, -wide])
    narrow = torch.zeros(len(wide), dtype=fp8)
    treadle.convert_fp8(narrow, wide, scale, "auto", device)
    assert_same_numbers(narrow, oracle.stored(wide, fp8, scale))


@random_cases(60, quick=[], slow=[(F16, E4M3), (BF16, E5M2)])
def test_random_conversions(device, seed, kind):
    dice = Dice(seed)
    dtype, fp8 = kind or (dice.choice(FLOATS), dice.choice(FP8))
    shape = [dice.length(12) for _ in range(dice.randint(1, 5))]
    scale = dice.choice([1.0, 0.5, 0.003, 11.0])
    wide = dice.scatter(dice.normal(*shape, dtype=dtype))
    narrow = dice.scatter(torch.zeros(shape, dtype=fp8))
    (given,), name = dice.name_caches([narrow])

    treadle.convert_fp8(given, wide, dice.wrap_scale(scale), name, device)
    oracle.assert_same_bits(narrow, oracle.stored(wide, fp8, scale))
    treadle.convert_fp8(wide, given, dice.wrap_scale(scale), name, device)
    oracle.assert_same_bits(wide, (narrow.float() * scale).to(dtype))


def caches_of(dtype, shape=(2, 8, 1, 16)):
    return {name: torch.zeros(shape, dtype=dtype) for name in ("key_cache", "value_cache")}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (caches_of(torch.uint8) | {"kv_cache_dtype": "auto"}, "uint8, so kv_cache_dtype must say"),
        (caches_of(F16), "key_cache is float16, and must be uint8 or float8_e4m3fn"),
        (caches_of(E5M2), "key_cache is float8_e5m2"),
        (caches_of(E4M3, (2, 1, 1, 8, 16)), r"key_cache is \[2, 1, 1, 8, 16\], and must be"),
        (caches_of(E4M3, (2, 12, 1, 16)), "12"),
        (caches_of(E4M3, (2, 8, 2, 16)), r"\[2, 8, 2, 16\]|\[3, 1, 16\]"),
        ({"kv_cache_dtype": "int8"}, "'int8', and must be one of auto, fp8, fp8_e4m3, fp8_e5m2"),
        ({"k_scale": 0.0}, "k_scale is 0"),
        ({"v_scale": torch.ones(2)}, r"v_scale is \[2\], and must be a single number"),
        ({"v_scale": "1"}, "v_scale holds text"),
        ({"slot_mapping": [0, 1, 2, 3]}, r"\[4\]"),
    ],
)
def test_refused_writes(change, message):
    arguments = {"key": torch.zeros(3, 1, 16), "value": torch.zeros(3, 1, 16), **caches_of(E4M3)}
    arguments |= {"slot_mapping": [0, 1, 2], "kv_cache_dtype": "fp8", "k_scale": 1, "v_scale": 1}
    with pytest.raises(treadle.InvalidError, match=message):
        treadle.reshape_and_cache_flash(**arguments | change)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (treadle.copy_blocks, ([torch.zeros(2, 4)], [], []), "1 key caches and 0 value caches"),
        (treadle.swap_blocks, (torch.zeros(2, 4), torch.zeros(2, 5), []), r"\[2, 5\]"),
        (treadle.swap_blocks, (torch.zeros(2, 4), torch.zeros(2, 4).half(), []), "one type"),
        (treadle.swap_blocks, (torch.zeros(2, 4), torch.zeros(2, 4), [0, 1]), r"pairs is \[2\]"),
        (treadle.convert_fp8, (torch.zeros(4), torch.zeros(4)), "exactly one must hold FP8"),
        (treadle.convert_fp8, (torch.zeros(2, 4), torch.zeros(4).byte()), "one shape"),
        (treadle.convert_fp8, (torch.zeros(4).byte(), torch.zeros(4), 0), "scale is 0"),
    ],
)
def test_refused_copies_and_conversions(function, arguments, message):
    with pytest.raises(treadle.InvalidError, match=message):
        function(*arguments)
