"""An operator that is planned for memory that the device reaches, and runs on any like it."""

import struct
import sys
from collections.abc import Sequence
from ctypes import addressof
from typing import Any

from . import _abi as abi
from . import _library as library
from ._devices import Device


class Call:
    """Make it with the device held. `gpu` is the CUDA device whose current stream it joins.

    `names` has the array's name for each tensor that `desc` describes, in the order of `addresses`.
    """

    def __init__(
        self,
        device: Device,
        desc: abi.Descriptor,
        names: dict[str, str],
        addresses: Sequence[int],
        gpu: int | None,
    ) -> None:
        self.device, self.gpu, self._key = device, gpu, object()
        self.desc, self.names, self.addresses = desc, names, addresses
        self._error = abi.Error()
        self._native = native = abi.PythonCall(
            device=device.handle, op=addressof(desc), on_cuda=gpu is not None, count=len(names)
        )
        native.places = tuple([getattr(type(desc), field).offset for field in names])
        if gpu is not None:  # the device's own would be shared by all streams and graphs
            desc.op.flags = abi.OP_CALLER_SCRATCH
            self._torch = sys.modules["torch"]._C

        self._pack = struct.Struct(f"{2 + len(names)}Q").pack
        self._native_address, self._error_address = addressof(native), addressof(self._error)
        library.python_plan(native, self._pack(0, 0, *addresses))
        plan = native.plan
        device.owned[self._key] = lambda: library.plan_destroy(plan)
        self._scratch_size = 0 if gpu is None else library.plan_scratch_size(plan)

    def __del__(self) -> None:
        self.device.discard(self._key)

    def run(self, addresses: Sequence[int]) -> bool:
        """With the device's lock. False if it has been closed since. On the CPU, this waits."""
        if self._key not in self.device.owned:
            return False
        stream = scratch = 0
        if self.gpu is not None:
            stream = self._torch._cuda_getCurrentRawStream(self.gpu)
            if self._scratch_size:
                scratch = self._allocate_scratch(stream)
        try:
            words = self._pack(stream, scratch, *addresses)
            failed = library.python_launch(self._native_address, words, self._error_address)
        finally:
            if scratch:  # PyTorch gives it out again only to later work on this stream
                self._torch._cuda_cudaCachingAllocator_raw_delete(scratch)
        if failed:
            if self._error.status == abi.Status.DEVICE_LOST:
                self.device.close()
            raise library.exception_of(self._error)
        return True

    def _allocate_scratch(self, stream: int) -> Any:
        """The public function takes several times as long, to make the device the current one."""
        if self._torch._cuda_getDevice() == self.gpu:
            return self._torch._cuda_cudaCachingAllocator_raw_alloc(self._scratch_size, stream)
        cuda = sys.modules["torch"].cuda
        return cuda.caching_allocator_alloc(self._scratch_size, self.gpu, stream)
