"""One call of each operator, for the tests of how PyTorch's tensors are passed."""

from dataclasses import dataclass

import oracle
import torch
from dice import E4M3, F16, Dice, bits
from torch.utils._pytree import tree_leaves, tree_map_only

import treadle
from treadle._dispatch import operators

NAMES = sorted(operators)
# These read their weights on the host, or launch more than once.
UNREPEATABLE = "dequantize", "quantized_matmul", "copy_blocks"


@dataclass
class Sample:
    name: str
    args: tuple
    kwargs: dict

    def tensors(self):
        return [each for each in tree_leaves((self.args, self.kwargs)) if torch.is_tensor(each)]

    def to(self, place):
        moved = tree_map_only(
            torch.Tensor, lambda x: x.to(place, copy=True), (self.args, self.kwargs)
        )
        return Sample(self.name, *moved)

    def run(self, function=None):
        """Its results, or if it writes in place, all its tensors."""
        results = (function or getattr(treadle, self.name))(*self.args, **self.kwargs)
        return self.tensors() if results is None else tree_leaves(results)


def sample(name, seed=0):
    """Any seed gives the same form."""
    dice = Dice(seed)

    def normal(*shape):
        return dice.normal(*shape, dtype=F16)

    def integers(*values):
        return torch.tensor(values, dtype=torch.int32)

    caches = normal(6, 16, 2, 64), normal(6, 16, 2, 64)
    tables, lengths = integers(*dice.sample(range(6), 6)).view(2, 3), integers(40 - seed, 17)
    paged = normal(2, 4, 64), *caches, 2, 0.125, tables, lengths, 16, 48, None, "auto", 1.0, 1.0
    slots = torch.tensor(dice.sample(range(96), 3))
    write = normal(3, 2, 64), normal(3, 2, 64), *caches, slots, "auto", torch.ones(1), torch.ones(1)
    pairs = torch.tensor(dice.sample(range(6), 4)).view(2, 2)
    blocks = (
        torch.randint(256, (8, 32), dtype=torch.uint8, generator=dice.generator),
        "nf4",
        (8, 64),
    )
    state = {"absmax": dice.uniform_tensor(8)}
    args, kwargs = {
        "scaled_dot_product_attention": (
            (normal(2, 4, 1, 64), normal(2, 2, 700, 64), normal(2, 2, 700, 64)),
            {"enable_gqa": True, "method": "split", "return_lse": True},  # which needs scratch
        ),
        "attention": (
            (normal(2, 9, 4, 64), normal(2, 9, 2, 64), normal(2, 9, 2, 64)),
            {"is_causal": True, "mask": dice.uniform_tensor(9, 9) < 0.8, "scale": 0.1},
        ),
        "merge_attention": ((normal(2, 3, 64), dice.normal(2, 3)), {}),
        "paged_attention_v1": ((normal(2, 4, 64), *paged), {}),
        "paged_attention_v2": (
            (
                normal(2, 4, 64),
                dice.normal(2, 4, 1),
                dice.normal(2, 4, 1),
                normal(2, 4, 1, 64),
                *paged,
            ),
            {},
        ),
        "reshape_and_cache": (write, {}),
        "reshape_and_cache_flash": (write, {}),
        "copy_blocks": (([caches[0]], [caches[1]], pairs), {}),
        "swap_blocks": ((*caches, pairs), {}),
        "convert_fp8": ((normal(3, 64), bits(normal(3, 64).to(E4M3)), 0.5), {}),
        "rope": ((normal(3, 2, 64), integers(seed, 7, 900), 1e6), {"neox": False}),
        "dequantize": (blocks, {"dtype": F16, **state}),
        "quantized_matmul": ((normal(3, 64), *blocks), state),
        "linear": ((normal(2, 3, 64), normal(16, 64), normal(16)), {"activation": "gelu"}),
        "gather": ((integers(seed, 4), normal(5, 64)), {}),
        "elementwise": (("silu_mul", normal(3, 64), normal(64)), {}),
        "softmax": ((normal(3, 64), 0.5), {}),
        "rms_norm": ((normal(3, 64), normal(64)), {}),
        "layer_norm": ((normal(3, 64),), {"bias": normal(64), "weight": normal(64)}),
        "pool": ((normal(9, 64), integers(0, 2 + seed, 9)), {}),
    }[name]
    return Sample(name, args, kwargs)


def assert_same(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert (result.dtype, result.device) == (wanted.dtype, wanted.device)
        assert torch.equal(result, wanted)


def assert_as_on_the_cpu(results, name, seed):
    for result, expected in zip(results, sample(name, seed).run(), strict=True):
        if expected.is_floating_point():
            oracle.assert_rows_close(result.cpu(), expected.double(), F16)
