"""What an Embedder and a Generator share: opening a model, and the life of its handles."""

import logging
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import Structure, c_bool, c_void_p
from typing import Any, ClassVar, Literal, TypeVar

from . import _abi as abi
from . import _library as library
from . import _model_abi as runner
from ._arguments import set_option
from ._devices import name_of, open_device
from ._errors import DeviceLostError, InvalidError

Precision = Literal["f32", "f16", "bf16"]
Result = TypeVar("Result")
ModelT = TypeVar("ModelT", bound="Model")

PRECISIONS = {None: 0, "f32": abi.Type.F32, "f16": abi.Type.F16, "bf16": abi.Type.BF16}


def type_named(name: str, word: str | None, types: dict[str | None, int]) -> int:
    if word not in types:
        raise InvalidError(
            f"{name} is {word!r}, and must be one of {', '.join(filter(None, types))}"
        )
    return types[word]


def set_options(desc: Structure, **options: object) -> None:
    """None keeps the default."""
    for name, value in options.items():
        if value is not None:
            set_option(desc, name, value)


def utf8(name: str, text: object) -> bytes:
    if not isinstance(text, str):
        raise InvalidError(f"{name} is of type {type(text).__name__}, and must be a str")
    return text.encode(errors="surrogatepass")  # which the library refuses, and says where


def c_string(name: str, text: object) -> bytes:
    encoded = utf8(name, text)
    if 0 in encoded:
        raise InvalidError(f"{name} has a NUL character, which it cannot hold")
    return encoded


def interruptibly(work: Callable[[c_bool], Result]) -> Result:
    """Python handles Ctrl-C only between calls of C, so long ones get a thread of their own.

    An interrupt comes through at once, and sets the flag that `work` was given.
    """
    stop, results, failures = c_bool(), list[Result](), list[BaseException]()
    done = threading.Event()

    def run() -> None:
        try:
            results.append(work(stop))
        except BaseException as failure:
            failures.append(failure)
        done.set()

    try:
        threading.Thread(target=run, name="treadle", daemon=True).start()
        while not done.wait(0.1):  # a signal that another thread took does not end the wait
            pass
    finally:
        stop.value = True
    if failures:
        raise failures.pop()
    return results[0]


class Session:
    """An open model, on a device of its own."""

    def __init__(self, close_model: Callable[[c_void_p], None]) -> None:
        self._lock, self._next = threading.RLock(), threading.RLock()
        self.process = os.getpid()
        self.device, self.model, self.chat = c_void_p(), c_void_p(), c_void_p()
        self.path = b""
        self._close_model = close_model

    @contextmanager
    def turn(self) -> Iterator[None]:
        """For this thread alone, which may ask again meanwhile.

        A thread that takes a plain lock for step after step gets it back before any other has woken
        up. So whoever waits for this one holds `_next`, and the others queue behind that.
        """
        is_mine = self._lock._is_owned()  # type: ignore[attr-defined]
        with ExitStack() as held:
            with self._lock if is_mine else self._next:
                held.enter_context(self._lock)
            yield

    def close(self) -> None:
        if self.process != os.getpid():  # a forked child has none of the device's threads
            return
        with self.turn():
            closers = runner.chat_close, self._close_model, library.device_close
            for close, handle in zip(closers, (self.chat, self.model, self.device), strict=True):
                if handle:
                    close(handle)
                    handle.value = None


class Model:
    """Only its arguments are pickled, and a copy opens the model when it is first used."""

    _PARTS: ClassVar[runner.HubParts]
    _open_model: ClassVar[Callable[..., int]]
    _close_model: ClassVar[Callable[[c_void_p], None]]

    def __init__(
        self,
        model: str | os.PathLike[str],
        device: str | None,
        threads: int,
        lazy: bool,
        **options: Any,
    ) -> None:
        source = os.fspath(model)
        c_string("model", source)
        if os.path.exists(source) or not isinstance(model, str):
            source = os.path.abspath(source)  # a copy may have another working folder
        self.__setstate__((source, "auto" if device is None else str(device), threads, options))
        if not lazy:
            self._open()

    def __getstate__(self) -> tuple[Any, ...]:
        return self._source, self._device, self._threads, self._options

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._source, self._device, self._threads, self._options = state
        self._start_afresh()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._source!r}, {self._device!r})"

    def __enter__(self: ModelT) -> ModelT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the model's memory now. A later call opens it again."""
        self._session.close()

    @property
    def device(self) -> str:
        """The full name of the device in use, such as "cuda:0"."""
        with self._held() as session:
            return name_of(session.device)

    def _describe(self, **options: Any) -> Any:
        """The descriptor that opens it, but for the path."""
        raise NotImplementedError

    def _start_afresh(self) -> None:
        self._session = Session(type(self)._close_model)
        weakref.finalize(self, self._session.close)

    def _open(self) -> Session:
        if self._session.process != os.getpid():
            self._start_afresh()
        if not self._session.model:
            interruptibly(self._load)
        return self._session

    @contextmanager
    def _held(self) -> Iterator[Session]:
        """Open, and for this thread alone."""
        while True:
            session = self._open()
            with session.turn():
                if not session.model:  # another thread has just closed it
                    continue
                try:
                    yield session
                except DeviceLostError:
                    session.close()
                    raise
                return

    def _load(self, stop: c_bool) -> None:
        session, desc = self._session, self._describe(**self._options)

        def open_path(path: bytes, _: object, error: object) -> int:
            type(self)._close_model(session.model)
            desc.path = session.path = path
            return type(self)._open_model(session.device, desc, session.model, error)

        listener = runner.HubListener(
            runner.Note(lambda note, _: logging.getLogger("treadle").warning(os.fsdecode(note))),
            runner.Progress(lambda *_: not stop),
            runner.Opener(open_path),
        )
        with session.turn():
            if session.model:
                return
            try:
                session.device = open_device(self._device, self._threads)  # before any download
                runner.hub_open(os.fsencode(self._source), self._PARTS, listener)
            except BaseException:
                session.close()
                raise
