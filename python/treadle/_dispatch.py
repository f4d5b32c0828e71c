"""What makes a function an operator to PyTorch, without importing it for those who do not."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class Operator(NamedTuple):
    function: Callable[..., Any]
    parameters: tuple[str, ...]
    written: tuple[str, ...]


operators: dict[str, Operator] = {}


@functools.cache
def _replayer() -> Callable[..., Any]:
    from ._replay import call

    return call


def operator(*written: str) -> Callable[[Function], Function]:
    """The function returns new arrays, or else writes to those that `written` names."""

    def decorate(function: Function) -> Function:
        name = function.__name__
        parameters = inspect.signature(function).parameters.values()
        positional = tuple(p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD)
        operators[name] = Operator(function, positional, written)

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                is_compiling = sys.modules.get("torch").compiler.is_compiling  # type: ignore[union-attr]
            except AttributeError:  # PyTorch is not in use, or is from before 2.3
                return function(*args, **kwargs)
            if not is_compiling():
                return _replayer()(name, args, kwargs)
            from ._compiling import trace

            return trace(name, args, kwargs)

        return cast(Function, call)

    return decorate
