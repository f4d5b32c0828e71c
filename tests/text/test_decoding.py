"""trd_detokenize gives the text that the `tokenizers` package gives, and so does a stream."""

import json
import random

import pytest
from gguf_files import tokenizer_keys, write
from huggingface_hub import hf_hub_download
from small_tokenizers import BYTE_TOKENS, MARK, byte_level, llama2_style, piece_decoder, save
from texts import CORPUS, random_texts
from tokenizers import Tokenizer, decoders, models


def id_lists(tokenizer):
    """Those of real texts, and random ones with some past the vocabulary."""
    rng = random.Random(0)
    texts = CORPUS + random_texts(100, 0, ["<s>", "</s>", "  "])
    every = range(tokenizer.get_vocab_size() + 5)
    pools = [every, every[:260], every[-12:]]
    noise = [[rng.choice(rng.choice(pools)) for _ in range(rng.randrange(12))] for _ in range(600)]
    return [encoding.ids for encoding in tokenizer.encode_batch(texts)] + noise


@pytest.fixture
def compare(ask, tmp_path):
    def run(tokenizer, model=None):
        lists = id_lists(tokenizer)
        requests = [{"ids": ids, "skip": skip} for ids in lists for skip in (False, True)]
        replies = ask(requests, model or save(tokenizer, tmp_path))
        for request, reply in zip(requests, replies, strict=True):
            text = tokenizer.decode(request["ids"], request["skip"])
            assert reply["text"] == text, request
            # Only in a run of byte tokens does a stream save characters that the package loses.
            if request["skip"] and not (tokenizer.token_to_id("<0xFF>") and "\ufffd" in text):
                assert reply["streamed"] == text, request

    return run


def test_byte_level(compare):
    tokenizer = byte_level()
    tokenizer.add_tokens(["<think>", "two words", "中é", "Ġé"])
    compare(tokenizer)


PIECE_DECODERS = {
    "none": None,
    "llama": piece_decoder(),
    "keep spaces": piece_decoder(0),
    "strip three": piece_decoder(3),
    "bytes alone": decoders.ByteFallback(),
    "metaspace": decoders.Metaspace(),
    "metaspace never": decoders.Metaspace(prepend_scheme="never"),
    "metaspace and bytes": decoders.Sequence([decoders.Metaspace(), decoders.ByteFallback()]),
}


@pytest.mark.parametrize("name", PIECE_DECODERS)
def test_pieces(compare, name):
    tokenizer = llama2_style()
    tokenizer.decoder = PIECE_DECODERS[name]
    tokenizer.add_tokens(["a b"])
    compare(tokenizer)


def wordpiece(cleanup=True):
    words = ["[UNK]", "a", "##b", "##", ".", "?", "!", ",", "'", "n't", "'m", "'s", "'ve", "'re"]
    words += ["do not", "' x", "##.", "é"]
    tokenizer = Tokenizer(models.WordPiece({word: i for i, word in enumerate(words)}))
    tokenizer.add_special_tokens(["[UNK]", "[CLS]", "[SEP]"])
    tokenizer.decoder = decoders.WordPiece(cleanup=cleanup)
    return tokenizer


@pytest.mark.parametrize("cleanup", [False, True])
def test_wordpiece(compare, cleanup):
    compare(wordpiece(cleanup))


def test_gguf_of_bytes_and_of_words(compare, tmp_path):
    for tokenizer in byte_level(), wordpiece():
        compare(tokenizer, write(tmp_path / "model.gguf", tokenizer_keys(tokenizer, rows=1000)))


@pytest.mark.parametrize("prefix", [False, True])
def test_gguf_of_pieces(compare, tmp_path, prefix):
    tokenizer = llama2_style()
    tokenizer.decoder = piece_decoder(int(prefix))
    more = {"model": "llama", "scores": [0.0] * tokenizer.get_vocab_size(), "bos_token_id": 1}
    keys = tokenizer_keys(tokenizer, add_space_prefix=prefix, **more)
    compare(tokenizer, write(tmp_path / "model.gguf", keys))


@pytest.mark.parametrize("name", ["llama", "metaspace"])
def test_a_stream_keeps_its_space_only_after_some_text(ask, tmp_path, name):
    tokenizer = llama2_style()
    tokenizer.decoder = PIECE_DECODERS[name]
    ids = list(map(tokenizer.token_to_id, ["<s>", MARK, "a", MARK, "b"]))
    replies = ask([{"ids": ids, "prompt": count} for count in range(5)], save(tokenizer, tmp_path))
    assert [reply["streamed"] for reply in replies] == ["a b", "a b", "a b", " b", "b"]


def test_a_stream_replaces_only_the_bad_byte_tokens(ask, tmp_path):
    tokenizer = llama2_style()
    ids = [tokenizer.token_to_id(BYTE_TOKENS[byte]) for byte in b"\n\xff\xc3\xa9\xe4\xb8"]
    [reply] = ask([{"ids": ids}], save(tokenizer, tmp_path))
    assert reply == {"text": "\ufffd" * 6, "streamed": "\n\ufffdé\ufffd\ufffd"}


@pytest.mark.parametrize(
    ("decoder", "words"),
    [
        (decoders.CTC(), 'decoder: the type "CTC" is not supported'),
        (decoders.Sequence([decoders.Fuse(), decoders.ByteFallback()]), "ByteFallback: not sup"),
        (decoders.Sequence([decoders.ByteLevel(), decoders.Fuse()]), "Fuse: not supported"),
        (decoders.Strip(" ", 1, 0), "Strip: supported only"),
        (decoders.Replace("ab", " "), 'Replace: "String" is "ab"'),
    ],
)
def test_a_decoder_that_we_lack_still_lets_text_in(ask, treadle, tmp_path, decoder, words):
    tokenizer = llama2_style()
    tokenizer.decoder = decoder
    [reply] = ask([{"ids": [5]}], save(tokenizer, tmp_path))
    assert reply["unsupported"] and words in reply["error"]
    assert (
        json.loads(treadle("tokenize", "-m", tmp_path, "a b").stdout) == tokenizer.encode("a b").ids
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["google-bert/bert-base-cased", "HuggingFaceTB/SmolLM2-135M-Instruct"]
)
def test_published(compare, name):
    path = hf_hub_download(name, "tokenizer.json")
    compare(Tokenizer.from_file(path), path)
