"""Treadle: the kernels of transformer inference, on any GPU and the CPU.

    out = treadle.scaled_dot_product_attention(q, k, v, is_causal=True, device="vulkan")

Arrays come from NumPy, PyTorch or anything else with DLPack, and a result is of the kind of the
first argument. `device` is "auto", "cpu", "vulkan" or "vulkan:N"; by default, where the arrays
live. Every function returns when its work is done, and may be called from any thread.
"""

from ._attention import merge_attention, scaled_dot_product_attention
from ._cache import (
    convert_fp8,
    copy_blocks,
    reshape_and_cache,
    reshape_and_cache_flash,
    swap_blocks,
)
from ._errors import DeviceLostError, Error, InvalidError, OutOfMemoryError, UnsupportedError
from ._library import VERSION as __version__
from ._paged import paged_attention_v1, paged_attention_v2
from ._quantized import dequantize, quantized_matmul
from ._rope import rope

__all__ = [
    "DeviceLostError",
    "Error",
    "InvalidError",
    "OutOfMemoryError",
    "UnsupportedError",
    "__version__",
    "convert_fp8",
    "copy_blocks",
    "dequantize",
    "merge_attention",
    "paged_attention_v1",
    "paged_attention_v2",
    "quantized_matmul",
    "reshape_and_cache",
    "reshape_and_cache_flash",
    "rope",
    "scaled_dot_product_attention",
    "swap_blocks",
]
