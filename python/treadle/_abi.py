"""The enums and structs of include/treadle/. A test holds each one to its header."""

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


class Status(IntEnum):
    OK = 0
    INVALID = 1
    UNSUPPORTED = 2
    OUT_OF_MEMORY = 3
    DEVICE_LOST = 4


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
    ROPE = 4
    MATMUL = 7
    ATTENTION = 8
    PAGED_ATTENTION = 9
    MERGE = 10
    CACHE_WRITE = 11
    COPY_PAGES = 12
    DEQUANTIZE = 13


class Function(IntEnum):
    SCALE = 3
    UNSCALE = 8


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


def _each(ctype: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, ctype) for name in names.split()]


class Error(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 1020)]


class DeviceDesc(Structure):
    _fields_ = [*_each(c_uint32, "size threads"), *_each(c_char_p, "name without cache_folder")]


class DeviceInfo(Structure):
    _fields_ = [
        *_each(c_char_p, "name description driver features"),
        *_each(c_uint64, "memory max_buffer"),
        *_each(c_bool, "is_gpu f16_matrices bf16_matrices"),
        ("threads", c_uint32),
    ]


class Tensor(Structure):
    _fields_ = [
        ("buffer", c_void_p),
        ("offset", c_uint64),
        ("type", c_int),
        ("rank", c_int32),
        *_each(c_int64 * MAX_RANK, "shape strides"),
    ]


class WeightsDesc(Structure):
    _fields_ = [
        ("size", c_uint32),
        ("type", c_int),
        ("data", c_void_p),
        *_each(c_int64, "outputs inputs"),
        ("stored_type", c_int),
        *_each(c_bool, "transposed lookup_table borrow"),
        ("format", c_int),
        *_each(c_void_p, "scales code_book"),
        ("block_size", c_int64),
        *_each(c_void_p, "nested_scales nested_code_book"),
        ("nested_block_size", c_int64),
        ("nested_offset", c_float),
    ]


class Op(Structure):
    _fields_ = [
        *_each(c_uint32, "size kind"),
        ("flags", c_uint64),
        ("variant", c_char_p),
        ("scratch", c_void_p),
        ("scratch_offset", c_uint64),
    ]


class Descriptor(Structure):
    """What every operator's descriptor starts with."""

    KIND: ClassVar[Kind]
    _fields_ = _each(Op, "op")


class ElementwiseDesc(Descriptor):
    KIND = Kind.ELEMENTWISE
    _fields_ = [*_each(Tensor, "a b out"), ("function", c_int), ("scale", c_float)]


class RopeDesc(Descriptor):
    KIND = Kind.ROPE
    _fields_ = [
        *_each(Tensor, "x positions cos sin out"),
        *_each(c_double, "base frequency_scale"),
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
        *_each(Tensor, "w bias residual out"),
        *_each(c_int, "activation precision"),
        ("quantize_x", c_bool),
    ]


class AttentionDesc(Descriptor):
    KIND = Kind.ATTENTION
    _fields_ = [
        *_each(Tensor, "q k v out lse q_starts kv_starts kv_lengths mask alibi_slopes"),
        ("window", c_int64),
        *_each(c_float, "scale softcap"),
        *_each(c_int, "alignment method"),
        ("causal", c_bool),
    ]


class PagedAttentionDesc(Descriptor):
    KIND = Kind.PAGED_ATTENTION
    _fields_ = [
        *_each(Tensor, "q k_cache v_cache page_tables kv_lengths q_starts out lse alibi_slopes"),
        *_each(Tensor, "partition_max partition_sums partition_out"),
        *_each(c_int64, "max_length window"),
        *_each(c_int32, "sparse_stride sparse_block sparse_local sparse_head_step sparse_rank"),
        *_each(c_float, "scale softcap k_scale v_scale"),
        ("method", c_int),
    ]


class MergeDesc(Descriptor):
    KIND = Kind.MERGE
    _fields_ = _each(Tensor, "parts part_lse out lse")


class CacheWriteDesc(Descriptor):
    KIND = Kind.CACHE_WRITE
    _fields_ = [*_each(Tensor, "k v slots k_cache v_cache"), *_each(c_float, "k_scale v_scale")]


class CopyPagesDesc(Descriptor):
    KIND = Kind.COPY_PAGES
    _fields_ = _each(Tensor, "from_ to pairs")
