"""The kinds of array that go in and come out."""

import gc
import tracemalloc
import weakref

import numpy as np
import oracle
import pytest
import torch
from dice import BF16, E4M3, F16, F32, FLOATS, FP8, Dice

import treadle

POSITIONS = torch.tensor([3, 1, 4, 1, 5])


class Foreign:
    """An array of no known library, which offers DLPack and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Unversioned(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class Standard(Foreign):
    """One that follows the array API standard, as its own namespace."""

    def __array_namespace__(self):
        return Standard

    @staticmethod
    def from_dlpack(source):
        return Standard(torch.from_dlpack(source))


class OnGpu(Foreign):
    device = "cuda:1"

    def __dlpack_device__(self):
        return 2, 1


class Subclass(torch.Tensor):
    pass


def heads(dtype=F32):
    return Dice(0).normal(5, 3, 8, dtype=dtype)


def assert_turned(out, x):
    oracle.assert_rows_close(torch.as_tensor(out), oracle.rope(x, POSITIONS))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("make", [torch.clone, Subclass, lambda x: torch.nn.Parameter(x, False)])
def test_torch_gives_torch(dtype, make):
    out = treadle.rope(make(heads(dtype)), POSITIONS.numpy())
    assert type(out) is torch.Tensor and out.dtype == dtype
    gc.collect()
    assert_turned(out, heads(dtype))


@pytest.mark.parametrize("dtype", [F32, F16])
@pytest.mark.parametrize("make", [np.asarray, Foreign, Unversioned])
def test_numpy_and_unknown_libraries_give_numpy(dtype, make):
    x = heads(dtype).numpy()
    out = treadle.rope(make(x), POSITIONS)
    assert type(out) is np.ndarray and out.dtype == x.dtype and out.flags.writeable
    assert_turned(out, heads(dtype))


def test_a_standard_library_gives_its_own_arrays():
    out = treadle.rope(Standard(heads(BF16)), POSITIONS)
    assert type(out) is Standard and out.array.dtype == BF16
    assert_turned(out.array, heads(BF16))


def test_numpy_holds_bfloat16_and_float8_through_ml_dtypes():
    types = pytest.importorskip("ml_dtypes")
    x = heads(BF16).float().numpy().astype(types.bfloat16)
    out = treadle.rope(x, POSITIONS)
    assert out.dtype == x.dtype
    assert_turned(torch.from_numpy(out.astype("f4")).to(BF16), heads(BF16))

    narrow = np.zeros(x.shape, types.float8_e4m3fn)
    treadle.convert_fp8(narrow, x)
    oracle.assert_same_bits(torch.from_numpy(narrow.view("u1")).view(E4M3), heads(BF16).to(E4M3))


@pytest.mark.parametrize("fp8", FP8)
def test_float8_from_any_library(fp8):
    narrow, out = heads().to(fp8), torch.zeros(5, 3, 8)
    try:
        narrow.__dlpack__()
    except (BufferError, RuntimeError) as error:
        pytest.skip(f"this PyTorch cannot stand in for such a library: {error}")
    treadle.convert_fp8(out, Foreign(narrow), kv_dtype="auto")
    assert torch.equal(out, narrow.float())


def reversed_in_memory(x):
    return np.flip(np.flip(x).copy())


def misaligned(x):
    return np.frombuffer(bytearray(1) + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def field_of_records(x):
    records = np.zeros(x.shape, [("x", x.dtype), ("flag", "u1")])
    records["x"] = x
    return records["x"]


def byte_swapped(x):
    return x.astype(x.dtype.newbyteorder())


def read_only(x):
    return np.broadcast_to(x, x.shape)


AWKWARD = [reversed_in_memory, misaligned, field_of_records, byte_swapped, np.asfortranarray]


@pytest.mark.parametrize("lay_out", [*AWKWARD, read_only, lambda x: Foreign(reversed_in_memory(x))])
def test_inputs_in_any_layout(device, lay_out):
    positions = lay_out(POSITIONS.int().numpy())
    assert_turned(treadle.rope(lay_out(heads().numpy()), positions, device=device), heads())


@pytest.mark.parametrize("lay_out", AWKWARD)
def test_outputs_in_any_layout(device, lay_out):
    narrow = heads().to(E4M3)
    out = lay_out(np.zeros(narrow.shape, np.float32))
    treadle.convert_fp8(out, narrow, device=device)
    np.testing.assert_array_equal(out, narrow.float().numpy())


def test_the_gaps_of_an_output_are_left_alone(device):
    narrow, both = heads().to(E4M3), torch.full((5, 3, 8, 2), 7.0)
    treadle.convert_fp8(both[..., 0], narrow, device=device)
    assert torch.equal(both, torch.stack([narrow.float(), torch.full((5, 3, 8), 7.0)], dim=-1))


def test_repeated_and_reversed_axes_of_length_one(device):
    x = heads()[:, :1]
    assert_turned(treadle.rope(x.numpy()[:, ::-1], POSITIONS, device=device), x)
    assert_turned(treadle.rope(x.expand(5, 4, 8), POSITIONS, device=device), x.expand(5, 4, 8))


@pytest.mark.parametrize("library", [np, torch])
def test_empty_arrays(device, library):
    out = treadle.rope(library.zeros((0, 3, 8), dtype=library.float32), [], device=device)
    assert out.shape == (0, 3, 8) and out.dtype == library.float32


def test_the_cpu_copies_nothing():
    q = torch.zeros(2, 3, 4, 1, 64)
    kv = torch.zeros(3, 4096, 2, 64).transpose(1, 2)  # strided, grouped and broadcast
    mask = torch.ones(4096, dtype=torch.bool)
    treadle.scaled_dot_product_attention(q, kv, kv, mask, enable_gqa=True)
    tracemalloc.start()  # which NumPy reports its arrays to
    try:
        treadle.scaled_dot_product_attention(q, kv, kv, mask, enable_gqa=True)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < kv.nbytes / 100


def test_arguments_are_not_kept_alive():
    x = heads().numpy().copy()
    alive = weakref.ref(x)
    treadle.rope(Foreign(x), POSITIONS)
    del x
    assert alive() is None


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (heads().requires_grad_(), "x needs gradients.*detach"),
        (heads().double(), "x is float64, and Treadle computes in float32"),
        (heads().double().numpy(), "x is float64"),
        (heads().cfloat(), "x is torch.complex64"),
        (heads().cfloat().conj().imag, "x is a lazily negated view"),
        (heads().to_sparse(), "x cannot be shared through DLPack"),
        (heads().to(E4M3), "x is e4m3, and must be f32, f16 or bf16"),
        (heads().numpy().astype(object), "x is object"),
        (heads().numpy().astype(str), "x holds text"),
        (heads().tolist(), "x is of type list, and must be an array"),
        (torch.zeros([1] * 7), "1 to 6 axes"),
        (torch.tensor(1.0), "1 to 6 axes"),
        (Foreign(heads(BF16)), "the result is bfloat16, which NumPy lacks"),
    ],
)
def test_refusals(x, message):
    with pytest.raises(treadle.InvalidError, match=message):
        treadle.rope(x, POSITIONS)


@pytest.mark.parametrize("x", [OnGpu(heads()), heads().to("meta")])
def test_arrays_on_other_devices_are_refused(x):
    with pytest.raises(treadle.UnsupportedError, match=f"x is on {x.device}.*move it to the CPU"):
        treadle.rope(x, POSITIONS)


@pytest.mark.parametrize("make", [np.asarray, Foreign])
def test_read_only_outputs_are_refused(make):
    out = read_only(np.zeros((5, 3, 8), np.float32))
    with pytest.raises(treadle.InvalidError, match="output is to be written, and is read-only"):
        treadle.convert_fp8(make(out), heads().to(E4M3))
