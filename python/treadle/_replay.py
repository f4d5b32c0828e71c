"""Repeats a call on PyTorch's tensors with none of the work that led to its launch.

Checking, broadcasting and planning take far longer than a launch, and depend only on a call's form:
its options, and the types, shapes, strides and alignments of its tensors. So a call that came down
to one launch, straight on its arguments and its results, is kept under its form. The next call of
that form allocates the results and launches the same plan on new addresses.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import torch

from ._calls import Call
from ._dispatch import operators
from ._journal import journal
from ._weights import Weights

MOST_FORMS = 4096  # of about 4 KB each. Decoding from a growing cache brings a new one each step

is_compiling: Callable[[], bool] = getattr(getattr(torch, "compiler", None), "is_compiling", bool)

_TENSORS = {torch.Tensor, torch.nn.Parameter}
_CONSTANTS = {type(None), bool, int, float, str, type, torch.dtype, torch.device}


@dataclass(frozen=True, slots=True)
class _Replay:
    launch: Call
    results: list[Callable[[], torch.Tensor]]  # what allocates each
    pick: Callable[[list[int]], Any]  # the operands' addresses, of the arguments' and the results'


_replays: OrderedDict[tuple[Any, ...], _Replay] = OrderedDict()


def _allocator(result: torch.Tensor) -> Callable[[], torch.Tensor]:
    """This is twice as fast as torch.empty with its keywords."""
    return partial(result.new_empty(0).new_empty, *result.shape)


def _learn(launch: Call, arguments: dict[str, Any], returned: Any) -> _Replay | None:
    """None if the launch used any memory but the start of an argument or a result."""
    results = [] if returned is None else [*returned] if type(returned) is tuple else [returned]
    if not all(type(result) is torch.Tensor and result.is_contiguous() for result in results):
        return None
    # Arguments may share their memory now and not next time, so it takes the name to tell them.
    tensors = [
        (name, each.data_ptr()) for name, each in arguments.items() if type(each) in _TENSORS
    ]
    made = [result.data_ptr() for result in results]
    indices = []
    for name, address in launch.operands:
        if address and (name, address) in tensors:
            indices.append(tensors.index((name, address)))
        elif address and address in made:
            indices.append(len(tensors) + made.index(address))
        else:
            return None
    return _Replay(launch, [_allocator(result) for result in results], itemgetter(*indices))


def _record(form: tuple[Any, ...], name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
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
            _replays[form] = replay
            if len(_replays) > MOST_FORMS:
                _replays.popitem(last=False)
    return returned


def call(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Each line here costs a tenth of a microsecond or more, of the few that a call may take."""
    parts: list[Any] = [name, *kwargs]
    addresses = []
    for value in (*args, *kwargs.values()):
        kind = type(value)
        if kind in _CONSTANTS:
            parts.append(value)
        elif kind in _TENSORS and not (value.requires_grad and torch.is_grad_enabled()):
            try:
                address, strides, shape = value.data_ptr(), value.stride(), value.shape
            except RuntimeError:  # it is sparse or nested
                break
            addresses.append(address)
            parts += shape, strides, value.dtype, value.device, address % 16, value.is_neg()
        elif kind is Weights:
            parts.append(value._resident.key)
        else:
            break
    else:
        form = tuple(parts)
        if replay := _replays.get(form):
            results = []
            for allocate in replay.results:
                results.append(result := allocate())
                addresses.append(result.data_ptr())
            with replay.launch.device.lock:
                if replay.launch.run(replay.pick(addresses)):
                    return results[0] if len(results) == 1 else tuple(results) or None
        return _record(form, name, args, kwargs)
    return operators[name].function(*args, **kwargs)
