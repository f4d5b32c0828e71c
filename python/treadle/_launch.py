"""Runs one operator.

The CPU, and a CUDA device given its own tensors, compute in the arrays themselves. In any other
case the device gets a copy of the bytes that each spans, strides and all, and results come back.
"""

from contextlib import ExitStack
from ctypes import c_void_p, sizeof

import numpy as np

from . import _abi as abi
from . import _library as library
from ._arguments import set_option
from ._arrays import Array
from ._calls import Call
from ._devices import Device, Matrix, Resident, device_named
from ._errors import InvalidError
from ._journal import journal
from ._operands import Operand, span_of, tensor_of


def _run_in_place(
    device: Device, desc: abi.Descriptor, arrays: dict[str, Array], gpu: int | None
) -> None:
    for field, array in arrays.items():
        setattr(desc, field, tensor_of(array))
    names = {field: array.name for field, array in arrays.items()}
    call = Call(device, desc, names, [array.address for array in arrays.values()], gpu)
    call.run(call.addresses)
    journal.note(call)


def _read_back(buffer: c_void_p, array: Array) -> None:
    size = span_of(array)
    if size == array.size * array.itemsize:
        library.buffer_read(buffer, 0, array.address, size)
        return
    # The gaps may be another array's, such as the values between the keys of one cache.
    data, staged = array.on_host().data, np.empty(size, np.uint8)
    library.buffer_read(buffer, 0, staged.ctypes.data, size)
    data[...] = np.ndarray(data.shape, data.dtype, staged, strides=data.strides)


def _run_on_copies(device: Device, desc: abi.Descriptor, operands: dict[str, Operand]) -> None:
    device.use_stream(0)
    with ExitStack() as cleanup:
        buffers: dict[Operand, c_void_p] = {}
        for name, operand in operands.items():
            array = operand.usable
            if operand not in buffers:
                buffer = buffers[operand] = c_void_p()
                cleanup.callback(library.buffer_destroy, buffer)
                library.buffer_create(device.handle, span_of(array), abi.Memory.DEVICE, buffer)
                if operand.is_read:
                    library.buffer_write(buffer, 0, array.address, span_of(array))
            setattr(desc, name, tensor_of(array, buffers[operand]))
        library.launch(device.handle, None, desc.op)
        library.device_wait(device.handle)
        for operand, buffer in buffers.items():
            if operand.is_written:
                _read_back(buffer, operand.usable)


def _reach(operand: Operand, anchor: Array, may_be_pinned: bool) -> Array:
    """The array where the GPU that holds `anchor` can use it."""
    from ._tensors import upload

    array, gpu = operand.usable, anchor.gpu
    assert gpu is not None
    if array.gpu == gpu:
        return array
    journal.note(None)
    if array.gpu is None and array.is_small:
        return upload(array, gpu)
    if may_be_pinned and hasattr(array.data, "is_pinned") and array.data.is_pinned():
        return array
    place = "the CPU" if array.gpu is None else f"cuda:{array.gpu}"
    raise InvalidError(
        f"{anchor.name} is on cuda:{gpu} and {array.name} on {place}, and must be on one device"
        + (", or one of them pinned" if may_be_pinned else "")
    )


def _find_device(asked: str | None, anchor: Array | None, weights: object) -> Device:
    """By default, where the weights or the arrays live. Only host arrays may go elsewhere."""
    name = None if asked is None else str(asked)
    home = anchor and f"cuda:{anchor.gpu}"
    if isinstance(weights, Resident):
        device, holder = weights.device, "the weights are"
        if anchor and home != device.name:
            raise InvalidError(f"{anchor.name} is on {home}, and the weights are on {device.name}")
    elif anchor and home:
        device, holder = device_named(home), f"{anchor.name} is"
    else:
        return device_named("cpu" if name is None else name)
    if name not in (None, "auto", device.name, device.name.partition(":")[0]):
        raise InvalidError(f"device is {name!r}, but {holder} on {device.name}")
    return device


def launch(device: str | None, descriptor: type[abi.Descriptor], **fields: object) -> None:
    """A field is an operand, weights, a number, or None to default."""
    operands = {name: value for name, value in fields.items() if isinstance(value, Operand)}
    if any(operand.given.is_fake for operand in operands.values()):
        return
    desc, weights = descriptor(), fields.pop("weights", None)
    library.op_init(desc.op, descriptor.KIND, sizeof(desc))
    for name, value in fields.items():
        if value is not None and name not in operands:
            set_option(desc, name, value)

    anchor = next((each.given for each in operands.values() if each.given.gpu is not None), None)
    chosen = _find_device(device, anchor, weights)
    may_be_pinned = descriptor is abi.CopyPagesDesc
    arrays = {
        name: _reach(operand, anchor, may_be_pinned) if anchor else operand.usable
        for name, operand in operands.items()
    }
    if isinstance(weights, Matrix):
        journal.note(None)
        if anchor:
            from ._tensors import refuse_in_capture

            refuse_in_capture("the weights must be laid out")
        weights = Resident(chosen, weights)

    with chosen.held():
        if isinstance(weights, Resident):
            if weights.key not in chosen.owned:
                raise InvalidError(
                    f"the weights were lost with {chosen.name}, by a fork or a failure of the"
                    " device: make them again"
                )
            desc.weights = weights.handle
        if anchor or chosen.name == "cpu":
            _run_in_place(chosen, desc, arrays, anchor.gpu if anchor else None)
        else:
            _run_on_copies(chosen, desc, operands)
    for operand in operands.values():
        if operand.is_written and operand.usable is not operand.given:
            operand.given.data[...] = operand.usable.data
