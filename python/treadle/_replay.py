"""Repeats a call on PyTorch's tensors with none of the work that led to its launch.

Checking, broadcasting and planning take far longer than a launch, and depend only on a call's form:
its options, and the types, shapes, strides and alignments of its tensors. So a call that came down
to one launch, straight on its arguments and its results, is kept under its form. The next call of
that form allocates the results and launches the same plan on new addresses.

Asking a tensor for all of that is itself too slow. So the options, shapes and alignments make a
key, and the guards that torch.compile uses choose among the forms under it.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import torch
from torch._C import _len_torch_dispatch_stack, is_grad_enabled
from torch._C._dynamo import guards

from ._calls import Call
from ._dispatch import operators
from ._journal import journal
from ._weights import Weights

MOST_KEYS = 4096  # of about 4 KB each. Decoding from a growing cache brings a new one each step
MOST_FORMS = 8  # under one key

_TENSORS = {torch.Tensor, torch.nn.Parameter}
_CONSTANTS = {type(None), bool, int, float, str, type, torch.dtype, torch.device}
_SCALES = {"k_scale", "v_scale"}  # only an FP8 cache reads them, and the journal then tells


@dataclass(frozen=True, slots=True)
class _Replay:
    fits: Callable[..., bool]  # given the tensors
    launch: Call
    results: list[Callable[[], torch.Tensor]]  # what allocates each
    pick: Callable[[list[int]], Any]  # the operands' addresses, of the arguments' and the results'


_replays: OrderedDict[tuple[Any, ...], list[_Replay]] = OrderedDict()


def _allocator(result: torch.Tensor) -> Callable[[], torch.Tensor]:
    """torch.empty takes three times as long as Inductor's way, which needs the current device."""
    anywhere = partial(result.new_empty(0).new_empty, *result.shape)
    if not result.is_cuda:
        return anywhere
    gpu, layout = result.get_device(), (tuple(result.shape), result.stride(), result.dtype)
    current, empty = torch._C._cuda_getDevice, guards._empty_strided_cuda  # type: ignore[attr-defined]
    return lambda: empty(*layout) if current() == gpu else anywhere()


def _distinct(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    """The guards turn down a tensor that is given twice."""
    return [x.detach() if any(x is y for y in tensors[:i]) else x for i, x in enumerate(tensors)]


def _learn(launch: Call, arguments: dict[str, Any], returned: Any) -> _Replay | None:
    """None unless the launch used just the start of each argument and result."""
    results = [] if returned is None else [*returned] if type(returned) is tuple else [returned]
    if not all(type(result) is torch.Tensor and result.is_contiguous() for result in results):
        return None
    # Arguments may share their memory now and not next time, so it takes the name to tell them.
    given = {name: value for name, value in arguments.items() if type(value) in _TENSORS}
    if given.keys() - _SCALES - {name for name, _ in launch.operands}:
        return None  # an option came as a tensor, whose value is no part of the form
    tensors = [(name, tensor.data_ptr()) for name, tensor in given.items()]
    made = [result.data_ptr() for result in results]
    indices = []
    for name, address in launch.operands:
        if address and (name, address) in tensors:
            indices.append(tensors.index((name, address)))
        elif address and address in made:
            indices.append(len(tensors) + made.index(address))
        else:
            return None
    fits = guards.TensorGuards(
        *_distinct([*given.values()]), dynamic_dims_sizes=None, dynamic_dims_strides=None
    ).check
    return _Replay(fits, launch, [*map(_allocator, results)], itemgetter(*indices))


def _record(key: tuple[Any, ...], name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    function, parameters, _ = operators[name]
    entries: list[Call | None] = []
    journal.entries = entries
    try:
        returned = function(*args, **kwargs)
    finally:
        journal.entries = None
    if len(entries) == 1 and entries[0]:
        arguments = dict(zip(parameters, args, strict=False), **kwargs)
        if replay := _learn(entries[0], arguments, returned):
            _replays[key] = [replay, *_replays.get(key, [])][:MOST_FORMS]
            if len(_replays) > MOST_KEYS:
                _replays.popitem(last=False)
    return returned


def call(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Each line here costs a tenth of a microsecond or more, of the few that a call may take."""
    parts: list[Any] = [name, is_grad_enabled(), _len_torch_dispatch_stack(), *kwargs]
    tensors, addresses = [], []
    for value in (*args, *kwargs.values()):
        kind = type(value)
        if kind in _CONSTANTS:
            parts.append(value)
        elif kind in _TENSORS:
            try:
                address, shape = value.data_ptr(), value.shape
            except RuntimeError:  # it is sparse or nested
                break
            tensors.append(value)
            addresses.append(address)
            parts += shape, address % 16
        elif kind is Weights:
            parts.append(value._resident.key)
        else:
            break
    else:
        key = tuple(parts)
        for replay in _replays.get(key, ()):
            if replay.fits(*tensors) or replay.fits(*_distinct(tensors)):
                results = []
                for allocate in replay.results:
                    results.append(result := allocate())
                    addresses.append(result.data_ptr())
                with replay.launch.device.lock:
                    if replay.launch.run(replay.pick(addresses)):
                        return results[0] if len(results) == 1 else tuple(results) or None
                break
        return _record(key, name, args, kwargs)
    return operators[name].function(*args, **kwargs)
