"""Repeats a call on PyTorch's tensors with none of the work that led to its launch.

Checking, broadcasting and planning take far longer than a launch, and depend only on a call's form:
its options, and the types, shapes, strides and alignments of its tensors. So a call that came down
to one launch, straight on its arguments and its results, is kept under its form. The next call of
that form allocates the results and launches the same plan on new addresses.

Asking a tensor for all of that is itself too slow. So the options, shapes and alignments make a
key, and the guards that torch.compile uses choose among the forms under it.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import torch
from torch._C import _len_torch_dispatch_stack, is_grad_enabled
from torch._C._dynamo import guards

from ._calls import Call
from ._dispatch import operators
from ._errors import InvalidError
from ._growing import Growing, grown, what_grows
from ._journal import journal
from ._weights import Weights

Key = tuple[Any, ...]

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


@dataclass(frozen=True, slots=True)
class _Pattern:
    """A replay of attention, from which those for other numbers of keys are made."""

    fits: Callable[..., bool]  # with any number of keys
    replay: _Replay
    growing: list[Growing]


_replays: OrderedDict[Key, list[_Replay]] = OrderedDict()
_patterns: OrderedDict[Key, list[_Pattern]] = OrderedDict()  # under keys that lack the shapes


def _keep(table: OrderedDict[Key, list[Any]], key: Key, form: object) -> None:
    table[key] = [form, *table.get(key, [])][:MOST_FORMS]
    if len(table) > MOST_KEYS:
        table.popitem(last=False)


def _without_shapes(key: Key) -> Key:
    return tuple([part for part in key if type(part) is not torch.Size])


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


def _guard(tensors: list[torch.Tensor], growing: Sequence[Growing] = ()) -> Callable[..., bool]:
    """Tells whether others have the form of these, but for the length and strides of what grows."""
    sizes: Any = None
    strides: Any = None
    if growing:
        sizes, strides = [[*x.shape] for x in tensors], [[*x.stride()] for x in tensors]
        for each in growing:
            sizes[each.index][each.axis] = None
            strides[each.index] = [None] * len(strides[each.index])
    return guards.TensorGuards(
        *_distinct(tensors), dynamic_dims_sizes=sizes, dynamic_dims_strides=strides
    ).check


def _learn(launch: Call, given: dict[str, torch.Tensor], returned: Any) -> _Replay | None:
    """None unless the launch used just the start of each argument and result."""
    results = [] if returned is None else [*returned] if type(returned) is tuple else [returned]
    if not all(type(result) is torch.Tensor and result.is_contiguous() for result in results):
        return None
    if given.keys() - _SCALES - {*launch.names.values()}:
        return None  # an option came as a tensor, whose value is no part of the form
    # Arguments may share their memory now and not next time, so it takes the name to tell them.
    tensors = [(name, tensor.data_ptr()) for name, tensor in given.items()]
    made = [result.data_ptr() for result in results]
    indices = []
    for name, address in zip(launch.names.values(), launch.addresses, strict=True):
        if address and (name, address) in tensors:
            indices.append(tensors.index((name, address)))
        elif address and address in made:
            indices.append(len(tensors) + made.index(address))
        else:
            return None
    fits = _guard([*given.values()])
    return _Replay(fits, launch, [*map(_allocator, results)], itemgetter(*indices))


def _record(key: Key, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    function, parameters, _ = operators[name]
    entries: list[Call | None] = []
    journal.entries = entries
    try:
        returned = function(*args, **kwargs)
    finally:
        journal.entries = None
    if len(entries) == 1 and entries[0]:
        arguments = dict(zip(parameters, args, strict=False), **kwargs)
        given = {name: value for name, value in arguments.items() if type(value) in _TENSORS}
        if replay := _learn(entries[0], given, returned):
            _keep(_replays, key, replay)
            if growing := what_grows(name, replay.launch, given):
                pattern = _Pattern(_guard([*given.values()], growing), replay, growing)
                _keep(_patterns, _without_shapes(key), pattern)
    return returned


def _grow(key: Key, tensors: list[torch.Tensor]) -> list[_Replay]:
    """The replay of a call that differs from an earlier one only in its number of keys, if so."""
    for pattern in _patterns.get(_without_shapes(key), ()):
        if pattern.fits(*_distinct(tensors)):
            earlier = pattern.replay
            results = [allocate() for allocate in earlier.results]  # a plan looks at addresses
            addresses = earlier.pick([x.data_ptr() for x in (*tensors, *results)])
            with suppress(InvalidError), earlier.launch.device.held():  # left to the full checks
                launch = grown(earlier.launch, pattern.growing, tensors, addresses)
                replay = _Replay(_guard(tensors), launch, earlier.results, earlier.pick)
                _keep(_replays, key, replay)
                return [replay]
    return []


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
        for replay in _replays.get(key) or _grow(key, tensors):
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
