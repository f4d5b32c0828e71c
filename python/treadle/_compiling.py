"""Operators as custom ops, which torch.compile keeps in its graphs.

Two ops serve them all: treadle::compute returns new tensors, and treadle::update writes in place.
Their `form` spells out the arguments, with bytes in place of each one that travels in a list:

    rope(x, positions, 1e6, neox=False)
    treadle::compute("rope", "{'x': b'read', 'positions': b'read', 'base': b'real', 'neox': False}",
                     [x, positions], [], [1e6])

The fake implementation is the operator itself, which launches nothing when its tensors are fake.
Importing this module registers the ops, and torch.compile does that as it meets the statement.
"""

import ast
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import _replay as replay
from ._dispatch import operators
from ._tensors import refuse_gradients
from ._weights import Weights, by_label

_parse = functools.lru_cache(maxsize=1024)(ast.literal_eval)


def _spell(name: str, value: Any, lists: dict[str, list[Any]], use: str) -> str:
    """Puts what is not constant in the lists. What no graph can hold goes under "foreign"."""
    if value is None or isinstance(value, bool | str):
        return f"{value!r}"
    if isinstance(value, torch.dtype | torch.device):
        return f"'{value}'"
    if isinstance(value, Weights):
        return f"b'{value._label}'"
    if isinstance(value, list | tuple):
        return "[" + ", ".join([_spell(name, each, lists, use) for each in value]) + "]"
    if isinstance(value, torch.Tensor):
        refuse_gradients(name, value)
    elif isinstance(value, int | torch.SymInt):
        use = "integer"
    else:
        use = "real" if isinstance(value, float) else "foreign"
    lists[use].append(value)
    return f"b'{use}'"


def _restore(spelt: Any, lists: dict[bytes, Iterator[Any]]) -> Any:
    if isinstance(spelt, bytes):
        return next(lists[spelt]) if spelt in lists else by_label[spelt.decode()]
    return [_restore(each, lists) for each in spelt] if isinstance(spelt, list) else spelt


def _plainly(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return operators[name].function(*args, **kwargs)


_outside_the_graph = torch.compiler.disable(_plainly)  # type: ignore[no-untyped-call]


def trace(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """What torch.compile sees of an operator."""
    _, parameters, written = operators[name]
    lists: dict[str, list[Any]] = {"read": [], "written": [], "integer": [], "real": []}
    lists["foreign"] = []
    items = []
    for key, value in [*zip(parameters, args, strict=False), *kwargs.items()]:
        use = "written" if key in written else "read"
        items.append(f"'{key}': {_spell(key, value, lists, use)}")
    if lists["foreign"] or len(args) > len(parameters):
        return _outside_the_graph(name, args, kwargs)
    common = name, "{" + ", ".join(items) + "}", lists["read"], lists["integer"], lists["real"]
    if written:
        torch.ops.treadle.update(*common, lists["written"])
        return None
    results = torch.ops.treadle.compute(*common)
    return results[0] if len(results) == 1 else tuple(results)


def _run(
    call: Callable[[str, tuple[Any, ...], dict[str, Any]], Any], name: str, form: str, *lists: Any
) -> list[torch.Tensor] | None:
    sources = dict(zip((b"read", b"integer", b"real", b"written"), map(iter, lists), strict=False))
    results = call(name, (), {key: _restore(each, sources) for key, each in _parse(form).items()})
    if results is None:
        return None
    return list(results) if isinstance(results, tuple) else [results]


def _pin_offset(tensor: torch.Tensor) -> None:
    """Inductor (2.11 to 2.16 at least) gives a custom op that writes to a view an offset of 0 in
    place of a symbolic one. So the sizes that it depends on are made constants of the graph."""
    offset: object = tensor.storage_offset()
    if isinstance(offset, torch.SymInt):
        node: Any = offset.node
        for symbol in node.expr.free_symbols:
            node.shape_env.evaluate_expr(symbol)


def _fake(name: str, form: str, *lists: Any) -> list[torch.Tensor] | None:
    for tensor in lists[3] if operators[name].written else []:
        _pin_offset(tensor)
    return _run(_plainly, name, form, *lists)


_COMMON = "str name, str form, Tensor[] read, SymInt[] integers, float[] reals"
_library = torch.library.Library("treadle", "DEF")  # type: ignore[no-untyped-call]
for _schema in (
    f"compute({_COMMON}) -> Tensor[]",
    f"update({_COMMON}, Tensor(a!)[] written) -> ()",
):
    _op = _library.define(_schema)  # type: ignore[no-untyped-call]
    _library.impl(_op, functools.partial(_run, replay.call), "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
    torch.library.register_fake(f"treadle::{_op}", _fake, lib=_library)
