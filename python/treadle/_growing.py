"""Attention over a cache that has grown, which is a new form with each step of decoding.

Nothing that Python decides about such a call depends on its number of keys, and the library checks
all that does. So the earlier call's descriptor serves, with the new shapes and strides of k, v and
the mask. It is planned anew, since another kernel may now be the fastest.
"""

from dataclasses import dataclass

import torch

from ._calls import Call

_KEY_AXES = {"scaled_dot_product_attention": -2, "attention": -3}  # in k and v
_C_KEY_AXES = {"k": -3, "v": -3, "mask": -1}


@dataclass(frozen=True, slots=True)
class Growing:
    """A tensor of the descriptor that has an entry for each key."""

    field: str
    index: int  # of its argument, among the call's tensors
    axis: int  # of the keys, in that argument

    def view(self, tensors: list[torch.Tensor]) -> torch.Tensor:
        return tensors[self.index].transpose(self.axis, _C_KEY_AXES[self.field])


def what_grows(name: str, launch: Call, given: dict[str, torch.Tensor]) -> list[Growing]:
    """Nothing for other operators, nor where Python had to broadcast k or v."""
    if name not in _KEY_AXES:
        return []
    names, tensors, found = [*given], [*given.values()], []
    for field in "k", "v":
        each = Growing(field, names.index(field), _KEY_AXES[name])
        used = getattr(launch.desc, field)
        if (
            given[field].dim() != used.rank
            or [*each.view(tensors).shape] != used.shape[: used.rank]
        ):
            return []
        found.append(each)
    if (mask := launch.names.get("mask")) and given[mask].dim():
        found.append(Growing("mask", names.index(mask), -1))
    return found


def grown(
    launch: Call, growing: list[Growing], tensors: list[torch.Tensor], addresses: list[int]
) -> Call:
    """With the device held."""
    desc = type(launch.desc).from_buffer_copy(launch.desc)
    for each in growing:
        view, tensor = each.view(tensors), getattr(desc, each.field)
        tensor.rank, tensor.shape, tensor.strides = view.dim(), view.shape, view.stride()
    return Call(launch.device, desc, launch.names, addresses, launch.gpu)
