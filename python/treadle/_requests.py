"""A generator's requests. Whoever waits for one runs the steps that serve them all."""

import json
from collections.abc import Iterator, Mapping, Sequence
from ctypes import c_char_p, c_uint64, c_void_p, cast, sizeof, string_at
from typing import Any

from . import _library as library
from . import _model_abi as runner
from ._errors import DeviceLostError, Error, InvalidError
from ._models import Session, utf8

Messages = Sequence[Mapping[str, Any]]
Prompt = str | Messages


def _as_json(prompt: Prompt, variables: Mapping[str, Any]) -> bytes:
    """All that the chat template is given."""
    if isinstance(prompt, Mapping):
        raise InvalidError("this is one message, and a prompt is a str or a list of messages")
    listed = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    try:
        messages = [{**message} for message in listed]
    except TypeError:
        raise InvalidError("a prompt is a str or a list of messages, each a dict") from None
    try:
        return json.dumps({**variables, "messages": messages}, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise InvalidError(f"the messages and variables must be JSON: {error}") from None


class Request:
    """Iterating gives the pieces of its reply."""

    def __init__(self, name: str, queue: "Queue") -> None:
        self.name, self._queue = name, queue
        self.number = c_uint64()
        self.pieces: list[str] = []
        self.is_finished = False
        self.failure: Error | None = None

    def blame(self, error: Error) -> Error:
        return type(error)(f"{self.name}: {error}")

    def cancel(self) -> None:
        with self._queue.turn():
            self._queue.cancel(self)

    def __iter__(self) -> Iterator[str]:
        is_finished = False
        while not is_finished:
            with self._queue.turn():
                if not self.pieces and not self.is_finished:
                    self._queue.step()
                pieces, self.pieces, is_finished = self.pieces, [], self.is_finished
            yield from pieces
        if self.failure:
            raise self.blame(self.failure)


class Queue:
    """Call each method in a turn."""

    def __init__(self, session: Session) -> None:
        self._session, self.turn = session, session.turn
        self._device = session.device  # a session that is opened again has another
        self._running: dict[int, Request] = {}
        self._event = c_void_p()  # the next to hand out, so that an interrupt loses none

    def serves(self, session: Session) -> bool:
        return session.device is self._device and bool(self._device)

    def _tokenize(self, conversation: bytes) -> runner.Tokens:
        session, desc, tokens = self._session, runner.ConversationDesc(), runner.Tokens()
        if not session.chat:
            try:
                runner.chat_open(session.path, None, session.chat)
            except Error as error:
                raise type(error)(f"{error} (with raw=True, no template is needed)") from None
        runner.conversation_desc_init(desc, sizeof(desc))
        desc.variables = conversation
        tokenizer = runner.generator_get_info(session.model).contents.tokenizer
        runner.chat_tokenize(session.chat, tokenizer, desc, tokens)
        return tokens

    def submit(
        self,
        request: Request,
        prompt: Prompt,
        desc: runner.GenerateDesc,
        variables: Mapping[str, Any],
    ) -> None:
        """A text that `desc` continues is raw. Any other prompt goes through the chat template."""
        tokens = runner.Tokens()
        try:
            if desc.continues_prompt:
                text = utf8("a raw prompt", prompt)
                given = runner.Input(runner.InputKind.TEXT, text, len(text))
            else:
                tokens = self._tokenize(_as_json(prompt, variables))
                given = runner.Input(runner.InputKind.IDS, cast(tokens.ids, c_char_p), tokens.count)
            runner.generator_submit(self._session.model, desc, given, request.number)
            self._running[request.number.value] = request
        except Error as error:
            raise request.blame(error) from None
        finally:
            runner.tokens_free(tokens)

    def cancel(self, request: Request) -> None:
        self._running.pop(request.number.value, None)
        if self.serves(self._session):
            runner.generator_cancel(self._session.model, request.number)

    def step(self) -> None:
        if not self.serves(self._session):
            raise InvalidError("the generator was closed during this request")
        try:
            if not self._event:
                runner.generator_step(self._session.model, self._event)
        except DeviceLostError:
            self._event.value = None
            self._session.close()
            raise
        finally:  # a step that fails has events too
            self._hand_out()

    def _hand_out(self) -> None:
        while address := self._event.value:
            event = runner.GeneratorEvent.from_address(address)
            request = self._running.get(event.request)
            text = string_at(event.text, event.text_length).decode()
            failure = library.exception_of(event.error.contents) if event.error else None
            self._event.value = event.next  # no call from here on, so no interrupt either
            if request:
                request.failure, request.is_finished = failure, event.finish != 0
                request.pieces += [text] if text else []
