"""A GGUF file gives the same ids as the tokenizer that it was made of."""

import io
import json
import re

import pytest
from gguf_files import tokenizer_keys, write
from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from texts import CORPUS, LLAMA_PATTERN, QWEN_PATTERN, TEKKEN_PATTERN, random_texts
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors, trainers
from tokenizers.pre_tokenizers import BertPreTokenizer, ByteLevel, Digits, Sequence, Split

EXTRA = ["<s>", "<|endoftext|>", "<think>", "[SEP]", "[unused1]", "Treadle", "1234567", " zqzq"]
TEXTS = [*CORPUS, *random_texts(500, 1, EXTRA)]
LIKE_LLAMA = ["llama-bpe", "tekken"]  # they take whole words, and add a start token


@pytest.fixture
def tokenize(treadle, tmp_path):
    def run(keys, texts):
        path = write(tmp_path / "model.gguf", keys)
        (tmp_path / "texts.jsonl").write_text("".join(json.dumps(text) + "\n" for text in texts))
        lines = treadle("tokenize", "-m", path, "-i", tmp_path / "texts.jsonl").stdout.splitlines()
        return list(map(json.loads, lines))

    return run


@pytest.fixture
def compare(tokenize):
    def run(tokenizer, keys, texts=TEXTS):
        for text, ids in zip(texts, tokenize(keys, texts), strict=True):
            assert ids == tokenizer.encode(text).ids, ascii(text[:300])

    return run


def frame(tokenizer, template):
    specials = [(text, tokenizer.token_to_id(text)) for text in template.split() if text != "$A"]
    tokenizer.post_processor = processors.TemplateProcessing(template, special_tokens=specials)


def bpe(pre):
    """Trained with no splits, so that a split in the wrong place changes the ids."""
    bare = ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = bare
    trainer = trainers.BpeTrainer(vocab_size=1500, initial_alphabet=ByteLevel.alphabet())
    tokenizer.train_from_iterator([*CORPUS, *["1234567"] * 20], trainer)
    model = json.loads(tokenizer.to_str())["model"]
    vocabulary = model["vocab"] | {"Ġzqzq": len(model["vocab"])}  # which no merge leads to
    merges = list(map(tuple, model["merges"]))
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, ignore_merges=pre in LIKE_LLAMA))
    splits = {
        "qwen2": [Split(Regex(QWEN_PATTERN), "isolated"), bare],
        "llama-bpe": [Split(Regex(LLAMA_PATTERN), "isolated"), bare],
        "tekken": [Split(Regex(TEKKEN_PATTERN), "isolated"), bare],
        "smollm": [Digits(individual_digits=True), ByteLevel(add_prefix_space=False)],
        "gpt-2": [ByteLevel(add_prefix_space=False)],
    }
    tokenizer.pre_tokenizer = Sequence(splits[pre])
    tokenizer.normalizer = normalizers.NFC() if pre == "qwen2" else None
    tokenizer.add_special_tokens(["<s>", "<|endoftext|>"])
    tokenizer.add_tokens([AddedToken("<think>", normalized=False)])
    return tokenizer


def wordpiece(lowercase, strip_accents=None):
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(
        lowercase=lowercase, strip_accents=strip_accents
    )
    tokenizer.pre_tokenizer = BertPreTokenizer()
    specials = ["[PAD]", "[SEP]", "[UNK]", "[CLS]"]
    trainer = trainers.WordPieceTrainer(vocab_size=1500, special_tokens=specials)
    tokenizer.train_from_iterator([*CORPUS, "A"], trainer)
    tokenizer.add_tokens(["Treadle"])
    frame(tokenizer, "[CLS] $A [SEP]")
    return tokenizer


@pytest.mark.parametrize("pre", ["qwen2", "llama-bpe", "tekken", "smollm", "gpt-2"])
def test_bpe(compare, pre):
    tokenizer = bpe(pre)
    if pre in LIKE_LLAMA:
        frame(tokenizer, "<s> $A")
    start = tokenizer.token_to_id("<s>")
    compare(tokenizer, tokenizer_keys(tokenizer, pre, rows=1600, bos_token_id=start))


def test_keys_override_what_the_splits_imply(compare):
    tokenizer = bpe("llama-bpe")
    tokenizer.normalizer = normalizers.NFC()
    frame(tokenizer, "$A <s>")
    more = {"add_bos_token": False, "add_eos_token": True, "normalizer.nfc": True}
    end = tokenizer.token_to_id("<s>")
    compare(tokenizer, tokenizer_keys(tokenizer, "llama3", eos_token_id=end, **more))


@pytest.mark.parametrize("lowercase", [False, True])
def test_wordpiece_takes_its_case_from_the_vocabulary(compare, lowercase):
    tokenizer = wordpiece(lowercase)
    compare(tokenizer, tokenizer_keys(tokenizer))


@pytest.mark.parametrize("lowercase", [False, True])
def test_wordpiece_with_keys_for_case_and_accents(compare, lowercase):
    tokenizer = wordpiece(False, strip_accents=not lowercase)
    tokenizer.normalizer.lowercase = lowercase
    tokenizer = Tokenizer.from_str(tokenizer.to_str())  # which normalizes its added tokens anew
    more = {"normalizer.lowercase": lowercase, "normalizer.strip_accents": not lowercase}
    compare(tokenizer, tokenizer_keys(tokenizer, **more), CORPUS)


def test_wordpiece_of_an_older_converter(compare):
    tokenizer = wordpiece(True)
    more = {"bos_token_id": 0, "cls_token_id": 3, "seperator_token_id": None}
    compare(tokenizer, tokenizer_keys(tokenizer, **more))


def sentencepiece_keys(tokens, scores, kinds, **more):
    keys = {"model": "llama", "tokens": tokens, "scores": scores, "token_type": kinds, **more}
    return {f"tokenizer.ggml.{key}": value for key, value in keys.items()}


@pytest.mark.parametrize(("prefix", "falls_back"), [(None, True), (False, True), (True, False)])
def test_sentencepiece(tokenize, prefix, falls_back):
    written = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS),
        model_writer=written,
        model_type="bpe",
        vocab_size=1500,
        byte_fallback=falls_back,
        add_dummy_prefix=prefix is not False,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
    )
    model = SentencePieceProcessor(model_proto=written.getvalue())
    ids = list(range(len(model)))
    kinds = [2, 3, 3, *(6 if model.is_byte(i) else 1 for i in ids[3:])]  # <unk>, <s> and </s> lead
    keys = sentencepiece_keys(
        model.id_to_piece(ids), model.get_score(ids), kinds, bos_token_id=1, add_space_prefix=prefix
    )
    # The package never reads a special token from a text.
    texts = [re.sub("<(/?s|unk)>", "", text) for text in [*TEXTS, " " * 200_000]]
    assert tokenize(keys, texts) == model.encode(texts, add_bos=True)


def test_sentencepiece_ties_go_left_and_a_space_follows_a_special_token(tokenize):
    tokens = ["<unk>", "<s>", "\u2581", "a", "b", "ab", "ba"]
    keys = sentencepiece_keys(tokens, [0.0] * 7, [2, 3, 1, 1, 1, 1, 1], add_bos_token=False)
    assert tokenize(keys, ["aba<s>bab"]) == [[2, 5, 3, 1, 2, 6, 4]]


@pytest.mark.parametrize(
    ("token", "score", "words"),
    [("a", float("nan"), "the score of token 1 is NaN"), ("a" * 257, 0.0, "token 1 has 257 bytes")],
    ids=["score", "length"],
)
def test_sentencepiece_refuses_a_token(treadle, tmp_path, token, score, words):
    path = write(tmp_path / "m.gguf", sentencepiece_keys(["<unk>", token], [0.0, score], [2, 1]))
    assert words in treadle("tokenize", "-m", path, "text", check=False).stderr


def test_refusals_name_the_key(treadle, tmp_path):
    tokenizer = bpe("qwen2")
    for changes, words in [
        ({"model": "t5"}, 'model" is "t5"'),
        ({"model": "llama", "scores": [0.0]}, 'scores" has 1 items'),
        ({"model": None}, 'model" is "none"'),
        ({"pre": "falcon"}, 'pre" is "falcon"'),
        ({"merges": None}, 'merges" must be a list of type string, but is missing'),
        ({"tokens": [1, 2]}, 'tokens" must be a list of type string'),
        ({"token_type": [1, 1]}, 'token_type" has 2 items'),
        ({"add_bos_token": True}, 'bos_token_id" must be a whole number'),
        ({"add_eos_token": True, "eos_token_id": 1600}, 'eos_token_id" must be a whole number'),
    ]:
        path = write(tmp_path / "model.gguf", tokenizer_keys(tokenizer, rows=1600, **changes))
        result = treadle("tokenize", "-m", path, "text", check=False)
        assert result.returncode == 1
        assert f'model.gguf: "tokenizer.ggml.{words}' in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "pre"),
    [
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "smollm"),
        ("openai-community/gpt2", "gpt-2"),
        ("sentence-transformers/all-MiniLM-L6-v2", None),
        ("google-bert/bert-base-multilingual-cased", None),
    ],
)
def test_published(compare, name, pre):
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    compare(tokenizer, tokenizer_keys(tokenizer, pre), [*TEXTS, *random_texts(5000, 2, EXTRA)])
