"""Arrays in PyTorch's hands, on the CPU or a CUDA device. Imported once a tensor is seen."""

from collections.abc import Sequence

import numpy as np
import torch
from torch._subclasses import FakeTensor

from . import _dlpack as dlpack
from ._arrays import Array
from ._errors import InvalidError, UnsupportedError
from ._journal import journal

_NAMES = "float16 bfloat16 float32 float64 float8_e4m3fn float8_e5m2 bool uint8"
_TYPES = {
    name: getattr(torch, name)
    for name in [*_NAMES.split(), "int8", "int16", "int32", "int64"]
    if hasattr(torch, name)
}
_TYPE_NAMES = {dtype: name for name, dtype in _TYPES.items()}
_MAKE_FX = torch._C._TorchDispatchModeKey.PROXY


def refuse_in_capture(what: str) -> None:
    if torch.cuda.is_current_stream_capturing():
        raise UnsupportedError(f"{what}, which a CUDA graph cannot capture")


def refuse_gradients(name: str, tensor: torch.Tensor) -> None:
    if tensor.requires_grad and torch.is_grad_enabled():
        raise InvalidError(
            f"{name} needs gradients, and Treadle computes none: detach() it, or use"
            " torch.inference_mode()"
        )


def _refuse_tracing() -> None:
    """These tracers would record the allocation of a result, and not the launch that fills it."""
    if torch._C._get_tracing_state() or torch._C._get_dispatch_mode(_MAKE_FX):
        raise UnsupportedError("torch.jit.trace and make_fx cannot see Treadle: use torch.compile")


def _view_in_numpy(name: str, tensor: torch.Tensor) -> Array:
    dtype = _TYPE_NAMES.get(tensor.dtype, "")
    if dtype.startswith("float8"):  # older releases have these types, but cannot export them
        return Array(name, dlpack.view(name, tensor.view(torch.uint8))[0], dtype)
    return Array(name, *dlpack.view(name, tensor))


class TensorArray(Array):
    data: torch.Tensor

    @property
    def itemsize(self) -> int:
        return self.data.element_size()

    @property
    def strides(self) -> tuple[int, ...]:
        return self.data.stride()

    @property
    def address(self) -> int:
        return self.data.data_ptr()

    @property
    def gpu(self) -> int | None:
        return self.data.get_device() if self.data.is_cuda else None

    @property
    def is_fake(self) -> bool:
        return type(self.data) is FakeTensor

    @property
    def is_writable(self) -> bool:
        return True

    def on_host(self) -> Array:
        journal.note(None)
        if self.is_fake:
            stand_in = dlpack.STAND_INS.get(self.dtype, self.dtype)
            return Array(self.name, np.zeros([*map(int, self.shape)], stand_in), self.dtype)
        if self.data.is_cuda:
            refuse_in_capture(f"{self.name} must be read back from the GPU")
        return Array(self.name, _view_in_numpy(self.name, self.data.cpu()).data, self.dtype)

    def empty(self, name: str, shape: tuple[int, ...], dtype: str) -> Array:
        return TensorArray(name, self.data.new_empty(shape, dtype=_TYPES[dtype]), dtype)

    def cast(self, dtype: str) -> Array:
        return TensorArray(self.name, self.data.to(_TYPES[dtype]), dtype, self.is_small)

    def repeat(self, times: int, axis: int) -> Array:
        return self.holding(self.data.repeat_interleave(times, axis))

    def stack_with(self, others: Sequence[Array]) -> Array:
        if all(isinstance(other, TensorArray) and other.gpu == self.gpu for other in others):
            return self.holding(torch.stack([array.data for array in (self, *others)]))
        return self.on_host().stack_with(others)

    def _expand(self, shape: tuple[int, ...]) -> Array:
        return self.holding(self.data.expand(shape))

    def _is_regular(self) -> bool:
        return self.is_fake or self.address % self.itemsize == 0

    def _copy(self) -> Array:
        return self.holding(self.data.clone(memory_format=torch.contiguous_format))


def borrow_tensor(name: str, tensor: torch.Tensor) -> Array:
    refuse_gradients(name, tensor)
    _refuse_tracing()
    if tensor.is_neg():  # its memory has the other sign
        raise InvalidError(f"{name} is a lazily negated view: call resolve_neg() on it")
    if tensor.requires_grad or isinstance(tensor, torch.nn.Parameter):
        tensor = tensor.detach()
    if (
        type(tensor) in (torch.Tensor, FakeTensor)
        and (tensor.is_cuda or tensor.is_cpu)
        and tensor.layout == torch.strided
        and not tensor.is_nested
        and tensor.dtype in _TYPE_NAMES
    ):
        return TensorArray(name, tensor, _TYPE_NAMES[tensor.dtype])
    return _view_in_numpy(name, tensor)  # or says why not


def upload(array: Array, gpu: int) -> Array:
    """A copy of a host array."""
    refuse_in_capture(f"{array.name} must be sent from the host to cuda:{gpu}")
    data = torch.tensor(array.on_host().data, device=torch.device("cuda", gpu))
    return TensorArray(array.name, data.contiguous(), array.dtype)
