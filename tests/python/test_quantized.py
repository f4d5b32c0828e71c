"""Quantized weights, against the packages that define their formats."""

from dataclasses import dataclass, field

import numpy as np
import oracle
import pytest
import torch
from dice import BF16, F16, F32, FLOATS, Dice

import treadle

GGUF = "q4_0 q4_1 q5_0 q5_1 q8_0 iq4_nl mxfp4 q2_k q3_k q4_k q5_k q6_k iq4_xs".split()
BITSANDBYTES = ["nf4", "fp4", "blockwise8", "int8"]
BLOCK_SIZES = [32, 64, 128, 256, 512, 1024, 2048, 4096]


@dataclass
class Matrix:
    blocks: torch.Tensor
    format: str
    expected: torch.Tensor
    state: dict = field(default_factory=dict)

    def dequantize(self, device, **options):
        shape = self.expected.shape
        return treadle.dequantize(self.blocks, self.format, shape, device, **self.state, **options)

    def multiply(self, x, device, **options):
        arguments = x, self.blocks, self.format, self.expected.shape, device
        return treadle.quantized_matmul(*arguments, **self.state, **options)


def gguf_matrix(dice, format, outputs, inputs, bounds=None):
    """Random bytes, with about `inputs` inputs. Each block's largest weight is within `bounds`."""
    gguf = pytest.importorskip("gguf")
    kind = gguf.GGMLQuantizationType[format.upper()]
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    count = outputs * -(-inputs // weights)
    pool = np.random.default_rng(dice.getrandbits(32)).integers(0, 256, (4096, size), np.uint8)
    with np.errstate(all="ignore"):
        values = gguf.dequantize(pool, kind)
    largest = np.abs(values).max(axis=1)
    fits = (bounds[0] < largest) & (largest < bounds[1]) if bounds else ~np.isnan(largest)
    chosen = dice.choices(np.flatnonzero(fits), k=count)
    blocks, expected = (torch.tensor(each[chosen]).view(outputs, -1) for each in (pool, values))
    return Matrix(blocks, format, expected)


def book_in_use(bnb, blocks, state):
    """The package's 4-bit kernels ignore `state.code`, and differ in the sign of FP4's zero."""
    codes = (torch.arange(len(blocks)) % 16 * 17).to(torch.uint8).view(blocks.shape)
    ones = torch.ones(len(state.absmax))
    plain = bnb.QuantState(ones, state.shape, None, state.blocksize, state.quant_type, F32)
    book = bnb.dequantize_4bit(codes, plain).flatten()[:32:2]
    assert torch.equal(book, state.code)
    return book


@torch.compiler.set_stance("force_eager")  # or the package compiles its kernels for minutes
def bnb_matrix(dice, format, outputs, inputs, blocksize=64, nested=False):
    bnb = pytest.importorskip("bitsandbytes.functional")
    w = dice.normal(outputs, inputs) * dice.normal(outputs, 1).exp() / 16
    if format == "int8":
        blocks, scales, _ = bnb.int8_vectorwise_quant(w.half())
        return Matrix(
            blocks, format, bnb.int8_vectorwise_dequant(blocks, scales), {"absmax": scales}
        )
    # Flat, because the package's own CPU kernels take blocks to end with their rows.
    if format == "blockwise8":
        blocks, state = bnb.quantize_blockwise(w.flatten(), blocksize=blocksize, nested=nested)
        expected, book = bnb.dequantize_blockwise(blocks, state), state.code
    else:
        blocks, state = bnb.quantize_4bit(
            w.flatten(), blocksize=blocksize, compress_statistics=nested, quant_type=format
        )
        expected, book = bnb.dequantize_4bit(blocks, state), book_in_use(bnb, blocks, state)
    keywords = {"absmax": state.absmax, "quant_map": book, "blocksize": blocksize}
    if nested:
        keywords |= {
            "nested_absmax": state.state2.absmax,
            "nested_quant_map": state.state2.code,
            "nested_blocksize": state.state2.blocksize,
            "nested_offset": state.offset,
        }
    return Matrix(blocks, format, expected.reshape(outputs, inputs), keywords)


def tame_matrix(dice, format, outputs, inputs):
    """One whose products fit float16."""
    if format in GGUF:
        return gguf_matrix(dice, format, outputs, inputs, bounds=(1e-2, 4))
    return bnb_matrix(dice, format, outputs, inputs, dice.choice(BLOCK_SIZES[:3]), dice.chance(0.5))


@pytest.mark.parametrize("format", GGUF)
def test_gguf_blocks_give_the_bits_of_the_gguf_package(slow_device, format):
    matrix = gguf_matrix(Dice(0), format, 67, 1056)
    oracle.assert_same_bits(matrix.dequantize(slow_device), matrix.expected)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("format", BITSANDBYTES[:3])
def test_every_block_size_gives_the_bits_of_bitsandbytes(slow_device, format, nested):
    dice = Dice(0)
    for blocksize in BLOCK_SIZES:
        for shape in [(3, 33), (131, 77), (33, 2 * blocksize)]:
            matrix = bnb_matrix(dice, format, *shape, blocksize, nested)
            oracle.assert_same_bits(matrix.dequantize(slow_device), matrix.expected)


def test_int8_gives_the_bits_of_bitsandbytes(slow_device):
    matrix = bnb_matrix(Dice(0), "int8", 33, 77)
    oracle.assert_same_bits(matrix.dequantize(slow_device), matrix.expected)


@pytest.mark.parametrize("format", ["nf4", "fp4"])
def test_the_default_code_books_are_those_of_bitsandbytes(format):
    bnb = pytest.importorskip("bitsandbytes.functional")
    codes = torch.arange(16, dtype=torch.uint8) * 17
    book = treadle.dequantize(codes, format, (16, 2), absmax=torch.ones(1))[:, 0]
    oracle.assert_same_bits(book, bnb.get_4bit_type(format, "cpu"))


@pytest.mark.parametrize(("format", "dtype"), [("q5_k", F16), ("q8_0", BF16)])
def test_narrow_results_are_rounded_once(slow_device, format, dtype):
    matrix = gguf_matrix(Dice(1), format, 33, 512)
    oracle.assert_same_bits(matrix.dequantize(slow_device, dtype=dtype), matrix.expected.to(dtype))


def assert_product(matrix, x, device, **options):
    out = matrix.multiply(x, device, **options)
    assert out.dtype == options.get("dtype", x.dtype)
    oracle.assert_rows_close(out, x.double() @ matrix.expected.double().T, x.dtype)


@pytest.mark.parametrize("format", GGUF + BITSANDBYTES)
def test_random_products(format):
    dice = Dice((GGUF + BITSANDBYTES).index(format))
    for rows in [1, 2, 3, dice.length(300)]:
        matrix = tame_matrix(dice, format, 32 + dice.length(300), dice.length(1500))
        x = dice.normal(rows, matrix.expected.shape[1], dtype=dice.choice(FLOATS))
        assert_product(matrix, dice.scatter(x), "cpu")


@pytest.mark.parametrize(("format", "dtype"), [("q4_k", BF16), ("q8_0", F32), ("nf4", F32)])
def test_an_activation_of_100000_at_1_row_and_at_32(slow_device, format, dtype):
    dice = Dice(2)
    matrix = tame_matrix(dice, format, 96, 512)
    for rows in [1, 32]:
        x = dice.normal(rows, 512, dtype=dtype)
        x[0, 77] = 100000
        assert_product(matrix, x, slow_device, dtype=F32)


def test_a_large_activation_whose_weights_are_zero_swamps_nothing(slow_device):
    dice = Dice(3)
    matrix = tame_matrix(dice, "q8_0", 96, 64)
    matrix.blocks[:, 2 + 5] = 0
    matrix.expected[:, 5] = 0
    x = dice.normal(1, 64)
    x[0, 5] = 100000
    assert_product(matrix, x, slow_device)


def test_a_misspelt_keyword_is_answered_with_the_right_ones():
    with pytest.raises(TypeError, match=r"'block_size'; a state has absmax, quant_map, blocksize"):
        treadle.dequantize(np.zeros(32, np.uint8), "nf4", (1, 64), block_size=64)


@pytest.mark.parametrize("leading", [(), (2, 3), (0,)])
def test_x_may_have_any_rank(leading):
    matrix = tame_matrix(Dice(4), "q4_0", 40, 64)
    assert_product(matrix, Dice(5).normal(*leading, 64), "cpu")


@pytest.mark.parametrize("dtype", ["float16", np.float16, np.dtype("f2"), F16])
def test_numpy_in_numpy_out(dtype):
    matrix = tame_matrix(Dice(6), "q4_1", 5, 64)
    blocks = np.asfortranarray(matrix.blocks.numpy())
    out = treadle.dequantize(blocks, "q4_1", [5, 64], dtype=dtype)
    assert np.array_equal(out, matrix.expected.half().numpy())


def zeros(count, dtype=np.float32):
    return np.zeros(count, dtype)


NESTED = {"absmax": zeros(2, "u1"), "nested_absmax": zeros(1), "nested_quant_map": zeros(256)}


@pytest.mark.parametrize(
    ("size", "format", "shape", "options", "message"),
    [
        (36, "q4_2", (2, 32), {}, "format is 'q4_2', and must be one of q4_0"),
        (36, "q4_0", (64,), {}, r"shape is \(64,\)"),
        (36, "q4_0", (-2, -32), {}, r"\[-2, -32\]"),
        (36, "q4_0", (2**64 + 2, 32), {}, "outputs .* out of range"),
        (36, "q4_0", (4, 16), {}, "multiple of 32"),
        (35, "q4_0", (2, 32), {}, r"35 bytes, and a \[2, 32\] matrix of q4_0 has 36"),
        (36, "q4_0", (2, 32), {"absmax": zeros(1)}, "q4_0 takes no scales"),
        (36, "q4_0", (2, 32), {"dtype": np.float64}, "dtype is float64"),
        (50, "nf4", (3, 33), {}, "nf4 needs scales"),
        (50, "nf4", (3, 33), {"absmax": zeros(1)}, r"absmax is \[1\], and must have 2"),
        (50, "nf4", (3, 33), {"absmax": zeros(2), "blocksize": 0}, "block_size is 0"),
        (50, "nf4", (3, 33), {"absmax": zeros(2), "quant_map": zeros(15)}, "must have 16"),
        (50, "nf4", (3, 33), {"absmax": zeros(2, "u1")}, "absmax is uint8"),
        (50, "nf4", (3, 33), NESTED | {"absmax": zeros(2)}, "absmax is float32"),
        (50, "nf4", (3, 33), NESTED | {"nested_absmax": zeros(0)}, "must have 1"),
        (50, "nf4", (3, 33), NESTED | {"nested_quant_map": zeros(16)}, "must have 256"),
        (50, "nf4", (3, 33), NESTED | {"nested_quant_map": None}, "both or neither"),
        (99, "blockwise8", (3, 33), {"absmax": zeros(2), "quant_map": zeros(16)}, "must have 256"),
        (99, "int8", (3, 33), {"absmax": zeros(2)}, "must have 3"),
    ],
)
def test_refusals(size, format, shape, options, message):
    with pytest.raises(treadle.InvalidError, match=message):
        treadle.dequantize(zeros(size, "u1"), format, shape, **options)


@pytest.mark.parametrize("shape", [(32, 2), (64,), ()])
def test_an_x_that_does_not_fit_is_refused(shape):
    with pytest.raises(treadle.InvalidError, match="last axis must have the 32 inputs"):
        treadle.quantized_matmul(zeros(shape), zeros(36, "u1"), "q4_0", (2, 32))
