"""The devices that operators run on. Each opens on first use, and serves one thread at a time."""

import atexit
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_void_p, sizeof
from dataclasses import dataclass

from . import _abi as abi
from . import _library as library
from ._arguments import set_option
from ._arrays import Array
from ._errors import DeviceLostError


def open_device(name: str, threads: int = 0) -> c_void_p:
    desc, handle = abi.DeviceDesc(), c_void_p()
    library.device_desc_init(desc, sizeof(desc))
    desc.name = name.encode()
    set_option(desc, "threads", threads)
    library.device_open(desc, handle)
    if passed_over := library.device_get_info(handle).contents.passed_over:
        warnings.warn(passed_over.decode(errors="replace"), RuntimeWarning, stacklevel=2)
    return handle


def name_of(handle: c_void_p) -> str:
    """In full, as "vulkan:0" for one that was opened as "auto"."""
    return str(library.device_get_info(handle).contents.name.decode())


class Device:
    def __init__(self, asked: str) -> None:
        self.asked = self.name = asked
        self.forget()

    def forget(self) -> None:
        self.lock = threading.Lock()
        self.handle = c_void_p()
        self.owned: dict[object, Callable[[], None]] = {}  # how to destroy what was made from it
        self.unwanted: list[object] = []

    @contextmanager
    def held(self) -> Iterator["Device"]:
        """Open, and for this thread alone."""
        with self.lock:
            if not self.handle:
                self.handle = open_device(self.asked)
                self.name = name_of(self.handle)
            self._sweep()
            try:
                yield self
            except DeviceLostError:
                self.close()
                raise

    def use_stream(self, stream: int) -> None:
        if self.name.startswith("cuda"):
            library.cuda_set_stream(self.handle, stream)

    def discard(self, key: object) -> None:
        """Never waits for the lock: the garbage collector may call this while it is held."""
        self.unwanted.append(key)
        if self.lock.acquire(blocking=False):
            try:
                self._sweep()
            finally:
                self.lock.release()

    def _sweep(self) -> None:
        while self.unwanted:
            if destroy := self.owned.pop(self.unwanted.pop(), None):
                destroy()

    def close(self) -> None:
        self.unwanted += self.owned
        self._sweep()
        handle, self.handle = self.handle, c_void_p()
        library.device_close(handle)


@dataclass(frozen=True, eq=False)
class Matrix:
    """A constant matrix in host memory."""

    desc: abi.WeightsDesc
    arrays: list[Array]  # that it points into

    @property
    def shape(self) -> tuple[int, int]:
        return self.desc.outputs, self.desc.inputs


class Resident:
    """A matrix that is laid out on a device, for as long as this object lives."""

    def __init__(self, device: Device, matrix: Matrix) -> None:
        self.device, self.key = device, object()
        self.handle = handle = c_void_p()
        with device.held():
            device.use_stream(0)
            library.weights_create(device.handle, matrix.desc, handle)
            device.owned[self.key] = lambda: library.weights_destroy(handle)

    def __del__(self) -> None:
        self.device.discard(self.key)


_devices: dict[str, Device] = {}


def device_named(name: str) -> Device:
    return _devices.get(name) or _devices.setdefault(name, Device(name))


@atexit.register
def _close_all() -> None:
    """Closing is what saves a device's compiled pipelines for the next run."""
    for device in list(_devices.values()):
        with device.lock:
            device.close()


def _forget_all() -> None:
    """A forked child has none of a device's threads, so it can neither use nor close it."""
    for device in _devices.values():
        device.forget()


os.register_at_fork(after_in_child=_forget_all)
