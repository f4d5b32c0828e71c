"""Generating text."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import c_char_p, sizeof
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

from . import _abi as abi
from . import _model_abi as runner
from ._models import PRECISIONS, Model, Precision, c_string, set_options, type_named
from ._requests import Prompt, Queue, Request

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CACHE_TYPES = {**PRECISIONS, "fp8": abi.Type.E4M3}


class Options(TypedDict, total=False):
    max_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    seed: int | None
    stop: str | Sequence[str] | None
    raw: bool
    variables: Mapping[str, Any] | None


def _describe_request(options: Options) -> runner.GenerateDesc:
    for name in options.keys() - Options.__annotations__.keys():
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unexpected keyword argument {name!r}; the options are {known}")
    desc = runner.GenerateDesc()
    runner.generate_desc_init(desc, sizeof(desc))
    set_options(desc, **{name: value for name, value in options.items() if hasattr(desc, name)})
    desc.continues_prompt = bool(options.get("raw"))
    stop = options.get("stop")
    listed = () if stop is None else [stop] if isinstance(stop, str) else stop
    stops = [c_string("stop", text) for text in listed]
    desc.stops, desc.stop_count = (c_char_p * len(stops))(*stops), len(stops)
    return desc


class Generator(Model):
    """A language model: a Hugging Face name, a folder or a GGUF file.

    `device` and the options are as on the command line. A `lazy` one opens the model at its first
    use. Requests from several threads, and streams that are open at once, share their batches.
    """

    __module__ = "treadle"
    _PARTS = runner.HubParts.GENERATOR
    _open_model = runner.generator_open
    _close_model = runner.generator_close
    _queue: Queue | None = None

    def __init__(
        self,
        model: str | os.PathLike[str],
        device: str | None = None,
        *,
        precision: Precision | None = None,
        threads: int = 0,
        context: int | None = None,
        kv_cache: Precision | Literal["fp8"] | None = None,
        cache_tokens: int | None = None,
        parallel: int | None = None,
        lazy: bool = False,
    ) -> None:
        super().__init__(
            model,
            device,
            threads,
            lazy,
            precision=type_named("precision", precision, PRECISIONS),
            cache_type=type_named("kv_cache", kv_cache, _CACHE_TYPES),
            context=context,
            cache_tokens=cache_tokens,
            batch_requests=parallel,
        )

    def _describe(self, **options: object) -> runner.GeneratorDesc:
        desc = runner.GeneratorDesc()
        runner.generator_desc_init(desc, sizeof(desc))
        set_options(desc, **options)
        return desc

    @overload
    def generate(self, prompts: str, **options: "Unpack[Options]") -> str: ...  # type: ignore[overload-overlap]

    @overload
    def generate(self, prompts: Iterable[Prompt], **options: "Unpack[Options]") -> list[str]: ...

    def generate(
        self, prompts: str | Iterable[Prompt], **options: "Unpack[Options]"
    ) -> str | list[str]:
        """The reply to each prompt, in order. A single str gives a single reply.

        A prompt is a user's message, or a conversation: a list of {"role": ..., "content": ...}.
        So a single conversation goes in as [conversation].

            raw          continues each text as it is, with no chat template
            variables    for the chat template, such as {"enable_thinking": False}
            max_tokens   the most to generate for a prompt
            stop         one text or several, before which a reply ends
            seed         makes the draws repeatable; prompt i gets seed + i

        `temperature`, `top_k`, `top_p`, `min_p` and `repetition_penalty` have the meaning of
        transformers, and default to the model's own.
        """
        if isinstance(prompts, str):
            return "".join(self.stream(prompts, **options))
        named = {f"prompts[{index}]": prompt for index, prompt in enumerate(prompts)}
        with self._submitted(named, options) as replies:
            return ["".join(reply) for reply in replies]

    def stream(self, prompt: Prompt, **options: "Unpack[Options]") -> Iterator[str]:
        """The reply to one prompt, piece by piece. Dropping the iterator ends the request."""
        with self._submitted({"prompt": prompt}, options) as (reply,):
            yield from reply

    @contextmanager
    def _submitted(self, prompts: dict[str, Prompt], options: Options) -> Iterator[list[Request]]:
        desc, variables = _describe_request(options), options.get("variables") or {}
        seed = None if options.get("seed") is None else desc.seed
        requests: list[Request] = []
        try:
            with self._held() as session:
                if not (self._queue and self._queue.serves(session)):
                    self._queue = Queue(session)
                for index, (name, prompt) in enumerate(prompts.items()):
                    if seed is not None:
                        desc.seed = (seed + index) % 2**63
                    requests.append(Request(name, self._queue))
                    self._queue.submit(requests[-1], prompt, desc, variables)
            yield requests
        finally:
            for request in requests:
                request.cancel()
