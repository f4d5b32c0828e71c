"""Turning texts into vectors."""

import os
from collections.abc import Iterable
from ctypes import c_bool, sizeof

import numpy as np
from numpy.typing import NDArray

from . import _model_abi as runner
from ._errors import Error
from ._models import (
    PRECISIONS,
    Model,
    Precision,
    c_string,
    interruptibly,
    set_options,
    type_named,
    utf8,
)

_BRIEF_BYTES = 1024  # so little text is one batch, which nothing could interrupt


class Embedder(Model):
    """An embedding model: a Hugging Face name, a folder or a GGUF file.

    Pooling, normalisation, prompts and the length limit follow the model's own settings. `device`,
    `precision` and `threads` are as on the command line, and `batch_tokens` is how many tokens are
    computed at a time. A `lazy` one opens the model at its first use. Threads take turns.
    """

    __module__ = "treadle"
    _PARTS = runner.HubParts.EMBEDDER
    _open_model = runner.embedder_open
    _close_model = runner.embedder_close

    def __init__(
        self,
        model: str | os.PathLike[str],
        device: str | None = None,
        *,
        precision: Precision | None = None,
        threads: int = 0,
        batch_tokens: int | None = None,
        lazy: bool = False,
    ) -> None:
        precise = type_named("precision", precision, PRECISIONS)
        super().__init__(model, device, threads, lazy, precision=precise, batch_tokens=batch_tokens)

    def _describe(self, **options: object) -> runner.EmbedderDesc:
        desc = runner.EmbedderDesc()
        runner.embedder_desc_init(desc, sizeof(desc))
        set_options(desc, **options)
        return desc

    @property
    def dimensions(self) -> int:
        """Of a whole vector."""
        with self._held() as session:
            return int(runner.embedder_get_info(session.model).contents.dimensions)

    def encode(
        self,
        texts: Iterable[str],
        *,
        prompt: str | None = None,
        instruction: str | None = None,
        dimensions: int | None = None,
        max_tokens: int | None = None,
        truncate: bool = False,
    ) -> NDArray[np.float32]:
        """A matrix with a row for each text, in order. A single str gives a vector.

        prompt       the name of one of the model's prompts, or "" for none
        instruction  in place of a prompt, a task for Qwen3 models
        dimensions   keeps so many leading entries, before any normalisation
        max_tokens   the length limit, in place of the model's
        truncate     cuts a text that is past the limit, where by default it is an error
        """
        desc = runner.EmbedDesc()
        runner.embed_desc_init(desc, sizeof(desc))
        set_options(desc, dimensions=dimensions, max_tokens=max_tokens, truncate=bool(truncate))
        desc.prompt = None if prompt is None else c_string("prompt", prompt)
        desc.instruction = None if instruction is None else c_string("instruction", instruction)
        listed = [texts] if isinstance(texts, str) else texts
        encoded = [utf8(f"texts[{index}]", text) for index, text in enumerate(listed)]
        inputs = (runner.Input * len(encoded))(
            *[runner.Input(runner.InputKind.TEXT, text, len(text)) for text in encoded]
        )

        def work(stop: c_bool | None) -> NDArray[np.float32]:
            with self._held() as session:
                runner.embed(session.model, desc, None, 0, None)  # checks the dimensions
                vectors = np.empty((len(inputs), desc.dimensions or self.dimensions), np.float32)
                job = session.model, desc, inputs, len(inputs), vectors.ctypes.data
                try:
                    runner.embed(*job) if stop is None else runner.embed_until(*job, stop)
                except Error as error:
                    report = runner.embedder_get_report(session.model).contents
                    if report.fault:
                        raise type(error)(f"texts[{report.inputs}]: {error}") from None
                    raise
                return vectors

        self._open()  # here, so that Ctrl-C stops a download
        is_brief = len(encoded) + sum(map(len, encoded)) <= _BRIEF_BYTES
        vectors = work(None) if is_brief else interruptibly(work)
        return vectors[0] if isinstance(texts, str) else vectors
