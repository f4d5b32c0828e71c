"""Reads and writes DLPack's capsules, since NumPy refuses those of bfloat16 and float8."""

import ctypes
from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidError, UnsupportedError

# The types that NumPy lacks, and the integers that hold their bits.
STAND_INS = {"bfloat16": "uint16", "float8_e4m3fn": "uint8", "float8_e5m2": "uint8"}

_TYPE_NAMES = {  # by DLPack's code and the number of bits
    **{(0, bits): f"int{bits}" for bits in (8, 16, 32, 64)},
    **{(1, bits): f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{(2, bits): f"float{bits}" for bits in (16, 32, 64)},
    (4, 16): "bfloat16",
    (6, 8): "bool",
    (10, 8): "float8_e4m3fn",
    (12, 8): "float8_e5m2",
}
_TYPE_CODES = {name: code for (code, _), name in _TYPE_NAMES.items()}

_CPU = 1
_HOST_DEVICES = (_CPU, 3, 11)  # also memory pinned by CUDA or ROCm
_READ_ONLY_OR_COPIED = 0b11


class _Tensor(Structure):
    _fields_ = [
        ("data", ctypes.c_size_t),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class _Versioned(Structure):
    _fields_ = [
        ("version", c_uint32 * 2),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    ]


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _open(capsule: object) -> tuple[_Tensor, int]:
    """The tensor and its flags, valid while the capsule lives."""
    name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, name)
    if name == b"dltensor":
        return _Tensor.from_address(address), 0
    versioned = _Versioned.from_address(address)
    return versioned.tensor, versioned.flags


class _Import:
    """Shows NumPy a capsule's memory. The capsule is never marked as used, so it frees itself."""

    def __init__(self, capsule: object, dtype: np.dtype[Any]) -> None:
        tensor, flags = _open(capsule)
        strides = None
        if tensor.strides:
            strides = tuple(stride * dtype.itemsize for stride in tensor.strides[: tensor.rank])
        self.capsule = capsule
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.data + tensor.byte_offset, bool(flags & _READ_ONLY_OR_COPIED)),
            "typestr": dtype.str,
            "shape": tuple(tensor.shape[: tensor.rank]),
            "strides": strides,
        }


def _in_host_memory(source: Any) -> bool:
    try:
        return source.__dlpack_device__()[0] in _HOST_DEVICES
    except (BufferError, ValueError):  # a device that DLPack has no name for
        return False


def _capsule_of(source: Any) -> object:
    try:
        return source.__dlpack__(max_version=(1, 1))
    except TypeError:  # a producer from before DLPack 1.0
        return source.__dlpack__()


def view(name: str, source: Any) -> tuple[NDArray[Any], str]:
    """The memory of `source` with no copy, and the name of its type."""
    if not _in_host_memory(source):
        raise UnsupportedError(
            f"{name} is on {getattr(source, 'device', 'another device')}, and Treadle takes only"
            " host memory, and plain CUDA tensors of PyTorch: move it to the CPU"
        )
    try:
        capsule = _capsule_of(source)
    except (BufferError, RuntimeError) as error:
        raise InvalidError(f"{name} cannot be shared through DLPack: {error}") from error

    tensor, _ = _open(capsule)
    type_name = _TYPE_NAMES.get((tensor.code, tensor.bits))
    if type_name is None or tensor.lanes != 1:
        raise InvalidError(
            f"{name} is {getattr(source, 'dtype', 'of a type')}, which Treadle lacks"
        )
    dtype = np.dtype(STAND_INS.get(type_name, type_name))
    if not tensor.data:  # an empty tensor may have no address
        shape = tensor.shape[: tensor.rank]
        if 0 not in shape:
            raise InvalidError(f"{name} is {shape}, and has no memory")
        return np.empty(shape, dtype), type_name
    return np.asarray(_Import(capsule, dtype)), type_name


class Export:
    """Offers `data` to a library's from_dlpack, as the type whose bits it holds."""

    def __init__(self, data: NDArray[Any], type_name: str) -> None:
        self._data = data
        self._code = _TYPE_CODES[type_name]

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU, 0

    def __dlpack__(self, **options: Any) -> object:
        capsule = self._data.__dlpack__(**options)
        _open(capsule)[0].code = self._code
        return capsule
