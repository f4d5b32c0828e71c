"""Treadle: the kernels of transformer inference, on any GPU and the CPU.

    out = treadle.scaled_dot_product_attention(q, k, v, is_causal=True)
    vectors = treadle.Embedder("sentence-transformers/all-MiniLM-L6-v2").encode(["A cat"])

Arrays come from NumPy, PyTorch or anything else with DLPack, and a result is of the kind of the
first. `device` is as on the command line; by default, where the arrays live. Work on CUDA tensors
joins PyTorch's current stream, and any other call returns when it is done. Any thread may call.
"""

from ._attention import merge_attention, scaled_dot_product_attention
from ._cache import (
    convert_fp8,
    copy_blocks,
    reshape_and_cache,
    reshape_and_cache_flash,
    swap_blocks,
)
from ._embedder import Embedder
from ._errors import (
    DeviceLostError,
    Error,
    FileError,
    InvalidError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._generator import Generator
from ._library import VERSION as __version__
from ._packed import attention
from ._paged import paged_attention_v1, paged_attention_v2
from ._products import dequantize, gather, linear, quantized_matmul
from ._rope import rope
from ._rows import elementwise, layer_norm, pool, rms_norm, softmax
from ._transformers import register_with_transformers
from ._weights import Weights

__all__ = [
    "DeviceLostError",
    "Embedder",
    "Error",
    "FileError",
    "Generator",
    "InvalidError",
    "OutOfMemoryError",
    "UnsupportedError",
    "Weights",
    "__version__",
    "attention",
    "convert_fp8",
    "copy_blocks",
    "dequantize",
    "elementwise",
    "gather",
    "layer_norm",
    "linear",
    "merge_attention",
    "paged_attention_v1",
    "paged_attention_v2",
    "pool",
    "quantized_matmul",
    "register_with_transformers",
    "reshape_and_cache",
    "reshape_and_cache_flash",
    "rms_norm",
    "rope",
    "scaled_dot_product_attention",
    "softmax",
    "swap_blocks",
]
