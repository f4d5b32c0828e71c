"""The enums and structs of the kernel library. A test holds each one to its header."""

from ctypes import (
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_int64,
    c_uint32,
    c_uint64,
    c_void_p,
)
from enum import IntEnum
from typing import Any, ClassVar

MAX_RANK = 6
OP_CALLER_SCRATCH = 1
PYTHON_MAX_OPERANDS = 12


class Status(IntEnum):
    OK = 0
    INVALID = 1
    UNSUPPORTED = 2
    OUT_OF_MEMORY = 3
    DEVICE_LOST = 4
    BAD_FILE = 5
    IO = 6


class Type(IntEnum):
    F32 = 1
    F16 = 2
    BF16 = 3
    I32 = 4
    I64 = 5
    BOOL = 6
    E4M3 = 7
    E5M2 = 8


class Format(IntEnum):
    Q4_0 = 1
    Q4_1 = 2
    Q5_0 = 3
    Q5_1 = 4
    Q8_0 = 5
    IQ4_NL = 6
    MXFP4 = 7
    Q2_K = 8
    Q3_K = 9
    Q4_K = 10
    Q5_K = 11
    Q6_K = 12
    IQ4_XS = 13
    NF4 = 14
    FP4 = 15
    BLOCKWISE8 = 16
    INT8 = 17


class Memory(IntEnum):
    DEVICE = 0


class Kind(IntEnum):
    ELEMENTWISE = 1
    SOFTMAX = 2
    NORM = 3
    ROPE = 4
    GATHER = 5
    POOL = 6
    MATMUL = 7
    ATTENTION = 8
    PAGED_ATTENTION = 9
    MERGE = 10
    CACHE_WRITE = 11
    COPY_PAGES = 12
    DEQUANTIZE = 13


class Function(IntEnum):
    COPY = 0
    ADD = 1
    MUL = 2
    SCALE = 3
    SILU = 4
    GELU = 5
    GELU_TANH = 6
    SILU_MUL = 7
    UNSCALE = 8


class Norm(IntEnum):
    RMS = 0
    LAYER = 1


class Pooling(IntEnum):
    MEAN = 0
    FIRST = 1
    LAST = 2
    MAX = 3
    MEAN_SQRT = 4
    WEIGHTED_MEAN = 5


class Activation(IntEnum):
    NONE = 0
    SILU = 1
    GELU = 2
    GELU_TANH = 3
    RELU = 4


class RopePairs(IntEnum):
    HALVES = 0
    NEIGHBOURS = 1


class Alignment(IntEnum):
    ENDS = 0
    STARTS = 1


class Method(IntEnum):
    AUTO = 0
    TILED = 1
    ONE_PASS = 2
    SPLIT = 3


def each(ctype: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, ctype) for name in names.split()]


class Error(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 1020)]


class DeviceDesc(Structure):
    _fields_ = [*each(c_uint32, "size threads"), *each(c_char_p, "name without cache_folder")]


class DeviceInfo(Structure):
    _fields_ = [
        *each(c_char_p, "name description driver features"),
        *each(c_uint64, "memory max_buffer"),
        *each(c_bool, "is_gpu f16_matrices bf16_matrices"),
        ("threads", c_uint32),
        ("passed_over", c_char_p),
    ]


class Tensor(Structure):
    _fields_ = [
        ("buffer", c_void_p),
        ("offset", c_uint64),
        ("type", c_int),
        ("rank", c_int32),
        *each(c_int64 * MAX_RANK, "shape strides"),
    ]


class WeightsDesc(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("type", c_int),
        ("data", c_void_p),
        *each(c_int64, "outputs inputs"),
        ("stored_type", c_int),
        *each(c_bool, "transposed lookup_table borrow"),
        ("format", c_int),
        *each(c_void_p, "scales code_book"),
        ("block_size", c_int64),
        *each(c_void_p, "nested_scales nested_code_book"),
        ("nested_block_size", c_int64),
        ("nested_offset", c_float),
    ]


class Op(Structure):
    _fields_ = [
        *each(c_uint32, "size kind"),
        ("flags", c_uint64),
        ("variant", c_char_p),
        ("scratch", c_void_p),
        ("scratch_offset", c_uint64),
    ]


class Descriptor(Structure):
    """What every operator's descriptor starts with."""

    KIND: ClassVar[Kind]
    _fields_ = each(Op, "op")


class ElementwiseDesc(Descriptor):
    KIND = Kind.ELEMENTWISE
    _fields_ = [*each(Tensor, "a b out"), ("function", c_int), ("scale", c_float)]


class SoftmaxDesc(Descriptor):
    KIND = Kind.SOFTMAX
    _fields_ = [*each(Tensor, "x out"), ("scale", c_float)]


class NormDesc(Descriptor):
    KIND = Kind.NORM
    _fields_ = [*each(Tensor, "x weight bias out out_copy"), ("norm", c_int), ("epsilon", c_float)]


class GatherDesc(Descriptor):
    KIND = Kind.GATHER
    _fields_ = [("weights", c_void_p), *each(Tensor, "table ids residual out")]


class PoolDesc(Descriptor):
    KIND = Kind.POOL
    _fields_ = [*each(Tensor, "x starts skip out"), ("pooling", c_int)]


class RopeDesc(Descriptor):
    KIND = Kind.ROPE
    _fields_ = [
        *each(Tensor, "x positions cos sin out"),
        *each(c_double, "base frequency_scale"),
        ("rotated", c_int64),
        ("pairs", c_int),
    ]


class DequantizeDesc(Descriptor):
    KIND = Kind.DEQUANTIZE
    _fields_ = [("weights", c_void_p), ("out", Tensor)]


class MatmulDesc(Descriptor):
    KIND = Kind.MATMUL
    _fields_ = [
        ("x", Tensor),
        ("weights", c_void_p),
        *each(Tensor, "w bias residual out"),
        *each(c_int, "activation precision"),
        ("quantize_x", c_bool),
    ]


class AttentionDesc(Descriptor):
    KIND = Kind.ATTENTION
    _fields_ = [
        *each(Tensor, "q k v out lse q_starts kv_starts kv_lengths mask alibi_slopes"),
        ("window", c_int64),
        *each(c_float, "scale softcap"),
        *each(c_int, "alignment method"),
        ("causal", c_bool),
    ]


class PagedAttentionDesc(Descriptor):
    KIND = Kind.PAGED_ATTENTION
    _fields_ = [
        *each(Tensor, "q k_cache v_cache page_tables kv_lengths q_starts out lse alibi_slopes"),
        *each(Tensor, "partition_max partition_sums partition_out"),
        *each(c_int64, "max_length window"),
        *each(c_int32, "sparse_stride sparse_block sparse_local sparse_head_step sparse_rank"),
        *each(c_float, "scale softcap k_scale v_scale"),
        ("method", c_int),
    ]


class MergeDesc(Descriptor):
    KIND = Kind.MERGE
    _fields_ = each(Tensor, "parts part_lse out lse")


class CacheWriteDesc(Descriptor):
    KIND = Kind.CACHE_WRITE
    _fields_ = [*each(Tensor, "k v slots k_cache v_cache"), *each(c_float, "k_scale v_scale")]


class CopyPagesDesc(Descriptor):
    KIND = Kind.COPY_PAGES
    _fields_ = each(Tensor, "from_ to pairs")


class PythonCall(Structure):
    _fields_ = [
        *each(c_void_p, "device plan op"),
        ("on_cuda", c_bool),
        ("count", c_uint32),
        *each(c_uint64 * PYTHON_MAX_OPERANDS, "places"),
    ]
