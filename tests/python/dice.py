"""Seeded random tensors, in random layouts."""

import math
import random

import pytest
import torch

F32, F16, BF16 = FLOATS = torch.float32, torch.float16, torch.bfloat16
E4M3, E5M2 = FP8 = torch.float8_e4m3fn, torch.float8_e5m2
FP8_NAMES = {E4M3: "fp8_e4m3", E5M2: "fp8_e5m2"}
WIDTHS = 32, 64, 80, 96, 112, 120, 128, 192, 256


def poison(shape, dtype):
    """All bits set: NaN in every float type, and -1 as an integer."""
    count = math.prod(shape) * dtype.itemsize
    return torch.full([count + 8], 255, dtype=torch.uint8)[:count].view(dtype).view(shape)


def bits(tensor):
    return tensor.view({1: torch.uint8, 2: torch.int16, 4: torch.int32}[tensor.dtype.itemsize])


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.generator = torch.Generator().manual_seed(seed)

    def chance(self, probability):
        return self.random() < probability

    def length(self, most):
        """From 1 to `most`, and as often below its square root as above."""
        return round(most ** self.random())

    def width(self):
        return self.choice([self.choice(WIDTHS), 8 * self.randint(1, 32), self.randint(1, 256)])

    def normal(self, *shape, dtype=F32):
        return torch.randn(shape, generator=self.generator).to(dtype)

    def uniform_tensor(self, *shape):
        return torch.rand(shape, generator=self.generator)

    def scatter(self, tensor, dense=0, run=None):
        """The same values with their axes in a random order in memory, and poison in the gaps.

        The last `dense` axes have no gaps. Gaps are whole runs of elements.
        """
        run = run or self.choice([1, 16, 16])
        loose = tensor.dim() - dense
        order = self.sample(range(loose), loose) + list(range(loose, tensor.dim()))
        strides, step = [0] * tensor.dim(), 1
        for axis in reversed(order):
            if axis < loose and self.chance(0.3):
                step += run * self.randint(1, 2)
            strides[axis] = step
            step *= max(tensor.shape[axis], 1)
        offset = run * self.randint(0, 1)
        view = poison([offset + step], tensor.dtype).as_strided(tensor.shape, strides, offset)
        return view.copy_(tensor)

    def scatter_rows(self, tensor, run=None):
        """As `scatter`, usually with the gapless rows that kernels read with no copy."""
        return self.scatter(tensor, dense=int(self.chance(0.9)), run=run)

    def name_caches(self, caches):
        """Views of the caches and their kv_cache_dtype, in one of the ways that can be said."""
        dtype = caches[0].dtype
        if dtype not in FP8 or self.chance(0.3):
            return caches, "auto"
        name = "fp8" if dtype == E4M3 and self.chance(0.5) else FP8_NAMES[dtype]
        return [bits(cache) for cache in caches] if self.chance(0.6) else caches, name

    def wrap_scale(self, scale):
        return self.choice([scale, torch.tensor(scale), torch.tensor([scale]).numpy()])


def random_cases(on_cpu, quick, slow):
    """Parametrizes a test by `device`, `seed` and `kind`.

    A kind holds the options that a Vulkan pipeline is compiled for. Vulkan runs several seeds for
    each of the `quick` and `slow` kinds; on the CPU it is None, and left to the dice.
    """
    cases = [pytest.param("cpu", seed, None, id=f"cpu-{seed}") for seed in range(on_cpu)]
    for index, kind in enumerate([*quick, *slow]):
        for turn in range(12):
            seed = 1000 * (index + 1) + turn
            marks = [] if index < len(quick) and turn < 4 else [pytest.mark.slow]
            cases.append(pytest.param("vulkan", seed, kind, id=f"vulkan-{seed}", marks=marks))
    return pytest.mark.parametrize(("device", "seed", "kind"), cases, indirect=["device"])
