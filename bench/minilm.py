"""For cpu_peers.py: a random model of all-MiniLM-L6-v2's shape, texts for it, and its peers."""

import itertools
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnxruntime.transformers.optimizer import optimize_model
from sentence_transformers import SentenceTransformer, models  # type: ignore[attr-defined]
from tokenizers import Tokenizer
from transformers import BertConfig, BertModel, BertTokenizer

Encoder = Callable[[list[str]], Any]  # gives a matrix of unit vectors
BATCH = 32  # sentence-transformers' default
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
SYLLABLES = [consonant + vowel for consonant in "bdklmnrst" for vowel in "aeio"]
WORDS = ["".join(word) for word in itertools.product(SYLLABLES, repeat=3)][:30517]


def mixed_texts(count: int) -> list[str]:
    """From a few words to a paragraph: a median of 30 tokens, a mean of 43, and at most 256."""
    dice = random.Random(0)
    lengths = [min(254, 1 + int(dice.lognormvariate(3.3, 0.9))) for _ in range(count)]
    return [" ".join(dice.choices(WORDS, k=length)) for length in lengths]


def write_model(folder: Path) -> None:
    shape = {"hidden_size": 384, "intermediate_size": 1536, "num_attention_heads": 12}
    config = BertConfig.from_dict({**shape, "num_hidden_layers": 6, "initializer_range": 0.05})
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab={word: i for i, word in enumerate(SPECIAL + WORDS)}).save_pretrained(folder)
    encoder = models.Transformer(str(folder), max_seq_length=256)
    modules = [encoder, models.Pooling(config.hidden_size), models.Normalize()]
    SentenceTransformer(modules=modules, device="cpu").save(str(folder), create_model_card=False)


class States(torch.nn.Module):
    """The encoder, with the plain arguments and result that exporting needs."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.bert = BertModel.from_pretrained(folder, attn_implementation="eager")

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> Any:
        return self.bert(input_ids=ids, attention_mask=mask).last_hidden_state


def export(folder: Path) -> Path:
    """With the fusions that ONNX Runtime offers for BERT."""
    path = folder / "model.onnx"
    if not path.exists():
        ids, names = torch.ones(2, 8, dtype=torch.int64), ["ids", "mask"]
        axes = {name: {0: "texts", 1: "tokens"} for name in names}
        model, inputs = States(folder).eval(), (ids, ids.tril())
        torch.onnx.export(model, inputs, path, input_names=names, dynamic_axes=axes, dynamo=False)
        optimize_model(str(path), "bert", 12, 384, opt_level=0).save_model_to_file(str(path))
    return path


def onnx_encoder(folder: Path, threads: int) -> Encoder:
    """It batches as sentence-transformers does: by length, so that little is padding."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(export(folder), options, ["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding()

    def encode(texts: list[str]) -> Any:
        order = np.argsort([-len(text) for text in texts])
        vectors = np.empty((len(texts), 384), np.float32)
        for first in range(0, len(texts), BATCH):
            chosen = order[first : first + BATCH]
            batch = tokenizer.encode_batch([texts[i] for i in chosen])
            ids = np.array([text.ids for text in batch])
            mask = np.array([text.attention_mask for text in batch])
            (states,) = session.run(None, {"ids": ids, "mask": mask})
            vectors[chosen] = np.einsum("bt,btw->bw", mask.astype(np.float32), states)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return encode


def peers(folder: Path, threads: int, dtype: torch.dtype) -> Iterator[tuple[str, Encoder]]:
    if dtype == torch.float32:
        yield "ONNX Runtime", onnx_encoder(folder, threads)
    model = SentenceTransformer(str(folder), device="cpu").to(dtype)
    yield "sentence-transformers", lambda texts: model.encode(texts, batch_size=BATCH)


def check_agreement(peer: str, theirs: Any, ours: Path) -> None:
    """A time counts only if both did the same work."""
    cosine = (theirs * np.load(ours)[: len(theirs)]).sum(axis=1).min()
    if not cosine > 0.99:
        raise SystemExit(f"{peer} and Treadle disagree: a cosine is {cosine}")
