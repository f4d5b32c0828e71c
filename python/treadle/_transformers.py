"""Treadle as an attention implementation of the transformers package."""

from typing import Any

from ._errors import UnsupportedError
from ._packed import attention

# What some models pass that would change the result.
_LACKED = {"s_aux": "attention sinks", "position_bias": "position bias", "head_mask": "head mask"}


def _attend(
    module: Any,
    query: Any,
    key: Any,
    value: Any,
    attention_mask: Any,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    softcap: float | None = None,
    **others: Any,
) -> tuple[Any, None]:
    if dropout:
        raise UnsupportedError("Treadle's attention has no dropout: call eval() on the model")
    for keyword, what in _LACKED.items():
        if others.get(keyword) is not None:
            raise UnsupportedError(f"Treadle's attention has no {what}, which this model uses")
    # The masks are those made for PyTorch's attention. They are left out where they would be causal
    # from the first key, or hide nothing from a single query.
    causal = False
    if attention_mask is None and query.shape[2] > 1:
        causal = getattr(module, "is_causal", True) if is_causal is None else is_causal
    out = attention(
        query.transpose(1, 2),
        key.transpose(1, 2),
        value.transpose(1, 2),
        mask=attention_mask,
        is_causal=causal,
        alignment="starts",
        scale=scaling,
        softcap=softcap or 0.0,
    )
    return out, None


def register_with_transformers() -> None:
    """After this, a model of transformers takes `attn_implementation="treadle"`."""
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.masking_utils import sdpa_mask

    AttentionInterface.register("treadle", _attend)
    AttentionMaskInterface.register("treadle", sdpa_mask)
