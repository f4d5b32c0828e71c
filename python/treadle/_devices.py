"""The devices of this process. Each opens on first use, and serves one thread at a time."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_void_p, sizeof

from . import _abi as abi
from . import _library as library
from ._errors import DeviceLostError


class Device:
    def __init__(self, name: str) -> None:
        self.name = name
        self.lock = threading.Lock()
        self.handle = c_void_p()
        self.is_cpu = False

    def open(self) -> None:
        desc = abi.DeviceDesc()
        library.device_desc_init(desc, sizeof(desc))
        desc.name = self.name.encode()
        library.device_open(desc, self.handle)
        self.is_cpu = library.device_get_info(self.handle).contents.name == b"cpu"

    def close(self) -> None:
        handle, self.handle = self.handle, c_void_p()
        library.device_close(handle)


_devices: dict[str, Device] = {}


@contextmanager
def hold(name: str | None) -> Iterator[Device]:
    """The open device, for this thread alone. Arrays live on the CPU, so that is the default."""
    name = "cpu" if name is None else str(name)
    device = _devices.get(name) or _devices.setdefault(name, Device(name))
    with device.lock:
        if not device.handle:
            device.open()
        try:
            yield device
        except DeviceLostError:
            device.close()
            raise


@atexit.register
def _close_all() -> None:
    """Closing is what saves a device's compiled pipelines for the next run."""
    for device in list(_devices.values()):
        with device.lock:
            device.close()


# A forked child has none of a device's threads, so it can neither use nor close its parent's.
os.register_at_fork(after_in_child=_devices.clear)
