"""The exceptions. Each gives the package as its module, so that tracebacks show its public name."""


class Error(Exception):
    """Any failure that Treadle reports. The message names the cause and the values."""

    __module__ = "treadle"


class InvalidError(Error, ValueError):
    """The arguments are wrong on every device."""

    __module__ = "treadle"


class UnsupportedError(Error):
    """The request makes sense, but this device or build cannot serve it."""

    __module__ = "treadle"


class OutOfMemoryError(Error, MemoryError):
    """The host or the device has too little memory."""

    __module__ = "treadle"


class DeviceLostError(Error):
    """The device failed. The next call opens it anew."""

    __module__ = "treadle"


class FileError(Error, OSError):
    """A model cannot be found, downloaded or read, or one of its files is damaged."""

    __module__ = "treadle"
