"""`treadle tokenize` gives the ids that the `tokenizers` package gives."""

import itertools
import json
import random

import pytest
from huggingface_hub import hf_hub_download
from small_tokenizers import MARK, PREPEND_AND_REPLACE, llama2_style
from texts import CORPUS, EDGES, EVERY_CHARACTER, LLAMA_PATTERN, QWEN_PATTERN, random_texts
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from tokenizers.pre_tokenizers import BertPreTokenizer, ByteLevel, Digits, Metaspace, Split

PUBLISHED = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]

BYTES = sorted(ByteLevel.alphabet())


@pytest.fixture
def compare(treadle, tmp_path):
    """Checks a Tokenizer, or the JSON text of one, on some texts."""

    def run(tokenizer, texts):
        source = tokenizer if isinstance(tokenizer, str) else tokenizer.to_str()
        (tmp_path / "tokenizer.json").write_text(source, encoding="utf-8")
        (tmp_path / "texts.jsonl").write_text("".join(json.dumps(text) + "\n" for text in texts))
        output = treadle("tokenize", "-m", tmp_path, "-i", tmp_path / "texts.jsonl").stdout
        reference = Tokenizer.from_str(source)
        reference.no_padding()
        reference.no_truncation()
        expected = reference.encode_batch_fast(texts)
        for text, line, encoding in zip(texts, output.splitlines(), expected, strict=True):
            assert json.loads(line) == encoding.ids, ascii(text[:300])

    return run


def published(name):
    with open(hf_hub_download(name, "tokenizer.json"), encoding="utf-8") as file:
        return file.read()


def transparent(normalizer=None, splitter=None):
    """A tokenizer that hides nothing: an id for every byte, and a space before every word."""
    tokenizer = Tokenizer(models.BPE({byte: i for i, byte in enumerate(BYTES)}, []))
    tokenizer.normalizer = normalizer
    mark_words = ByteLevel(add_prefix_space=True, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*filter(None, [splitter]), mark_words])
    return tokenizer


def trained(pattern, normalizer=None, **options):
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [Split(Regex(pattern), "isolated"), ByteLevel(add_prefix_space=False, use_regex=False)]
    )
    trainer = trainers.BpeTrainer(vocab_size=4000, initial_alphabet=BYTES, show_progress=False)
    tokenizer.train_from_iterator(CORPUS + random_texts(300, seed=0), trainer)
    return tokenizer


def add_frame(tokenizer, template, token):
    frame = processors.TemplateProcessing(
        single=template, special_tokens=[(token, tokenizer.token_to_id(token))]
    )
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), frame])


def qwen_style():
    tokenizer = trained(QWEN_PATTERN, normalizers.NFC())
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    tokenizer.add_tokens([AddedToken("<think>", normalized=False)])
    add_frame(tokenizer, "$A <|endoftext|>", "<|endoftext|>")
    return tokenizer


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_tokenizer(compare, name):
    source = published(name)
    added = [token["content"] for token in json.loads(source)["added_tokens"]]
    compare(source, CORPUS + random_texts(2000, seed=name, extra=added))


def test_qwen_style(compare):
    extra = ["<|endoftext|>", "<|im_start|>", "<think>", "<|"]
    compare(qwen_style(), CORPUS + random_texts(3000, seed=1, extra=extra))


def test_llama_style_takes_whole_words_that_merges_cannot_reach(compare):
    tokenizer = trained(LLAMA_PATTERN, ignore_merges=True)
    tokenizer.add_special_tokens(["<|begin_of_text|>"])
    add_frame(tokenizer, "<|begin_of_text|> $A", "<|begin_of_text|>")
    config = json.loads(tokenizer.to_str())
    del config["model"]["merges"][1000:]
    compare(json.dumps(config), CORPUS + random_texts(1000, seed=2))


PIECE_TEXTS = CORPUS + random_texts(400, 5, ["<s>", "</s>", MARK, " ", "<0x41>", "zqzq"]) + ["zqzq"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byte_fallback": False},
        {"byte_fallback": False, "fuse_unk": False},
        {"byte_fallback": False, "unk_token": None},
        {"ignore_merges": True, "normalizer": None},
    ],
    ids=str,
)
def test_llama2_style(compare, options):
    compare(llama2_style(**options), PIECE_TEXTS)


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("scheme", ["always", "first", "never"])
@pytest.mark.parametrize(
    "before", [[], [Split(" ", "removed")], [Digits()]], ids=["alone", "words", "digits"]
)
def test_metaspace(compare, before, scheme, split):
    splitter = pre_tokenizers.Sequence([*before, Metaspace(prepend_scheme=scheme, split=split)])
    tokenizer = llama2_style(None, splitter)
    tokenizer.add_tokens([AddedToken("19", normalized=True)])
    compare(tokenizer, [*PIECE_TEXTS, "19a", "<s>a"])


def test_metaspace_of_an_older_file(compare):
    config = json.loads(llama2_style(None).to_str())
    config["pre_tokenizer"] = {"type": "Metaspace", "replacement": MARK, "add_prefix_space": True}
    compare(json.dumps(config), PIECE_TEXTS)


@pytest.mark.parametrize(("unknown", "fuse"), [(None, False), ("?", False), ("?", True)])
def test_merges_in_any_order_and_bytes_with_no_token(compare, unknown, fuse):
    rng = random.Random(3)
    words = ["".join(w) for n in range(1, 5) for w in itertools.product("ab?", repeat=n)]
    merges = rng.choices([(w[:i], w[i:]) for w in words for i in range(1, len(w))], k=400)
    vocabulary = {word: i for i, word in enumerate(words)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], unk_token=unknown, fuse_unk=fuse))
    tokenizer.pre_tokenizer = ByteLevel(use_regex=False)
    config = json.loads(tokenizer.to_str())
    config["model"]["merges"] = merges
    texts = ["".join(rng.choices("aaabbxé", k=rng.randint(1, 60))) for _ in range(1000)]
    compare(json.dumps(config), texts)


@pytest.mark.parametrize("clean_text", [False, True])
@pytest.mark.parametrize("chinese", [False, True])
@pytest.mark.parametrize("strip_accents", [None, False, True])
@pytest.mark.parametrize("lowercase", [False, True])
def test_bert_normalizer(compare, clean_text, chinese, strip_accents, lowercase):
    flags = clean_text, chinese, strip_accents, lowercase
    compare(transparent(normalizers.BertNormalizer(*flags)), EDGES + random_texts(200, str(flags)))


NORMALIZERS = {
    "nfc": normalizers.NFC(),
    "nfd": normalizers.NFD(),
    "bert": normalizers.BertNormalizer(),
    "sequence": normalizers.Sequence(
        [normalizers.NFD(), normalizers.Sequence([normalizers.Lowercase(), normalizers.NFC()])]
    ),
}

SPLITTERS = {
    "bert": BertPreTokenizer(),
    "each digit": Digits(individual_digits=True),
    "numbers": Digits(individual_digits=False),
    "qwen": Split(Regex(QWEN_PATTERN), "isolated"),
    "llama": Split(Regex(LLAMA_PATTERN), "removed", invert=True),
    "literal": Split(".", "removed"),
    "by case": Split(
        Regex(r"\p{Lu}[\p{Ll}\p{M}]*|\p{P}+|\p{S}\P{L}|\d{2}"), "isolated", invert=True
    ),
    "empty matches": Split(Regex(r"a*|(?<=e)"), "isolated"),
    "line ends": Split(Regex(r"^.|.$|[\u4e00-\x{9fa5}\-]+"), "removed"),
    "sequence": pre_tokenizers.Sequence([Split(" ", "removed"), Digits(), BertPreTokenizer()]),
}


@pytest.mark.parametrize("name", NORMALIZERS)
def test_normalizer(compare, name):
    compare(transparent(NORMALIZERS[name]), CORPUS + random_texts(1000, seed=name))


def test_prepend_and_replace_of_the_longest_characters(compare):
    steps = [normalizers.Prepend("😀"), normalizers.Replace("a", "😀"), PREPEND_AND_REPLACE]
    compare(transparent(normalizers.Sequence(steps)), [*CORPUS, "a", "a" * 99])


@pytest.mark.parametrize("name", SPLITTERS)
def test_pre_tokenizer(compare, name):
    compare(transparent(None, SPLITTERS[name]), CORPUS + random_texts(500, seed=name))


@pytest.mark.parametrize("seed", range(20))
def test_added_tokens_with_random_flags(compare, seed):
    rng = random.Random(seed)
    contents = ["<a>", "<a>>", "a>", "<B>", "Éa", "ab", "abc", "b c", "1", "中", "e"]
    tokenizer = transparent(rng.choice([None, normalizers.BertNormalizer()]))
    flags = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    for content in rng.sample(contents, 7):
        tokenizer.add_tokens([AddedToken(content, **{f: rng.random() < 0.4 for f in flags})])
    config = json.loads(tokenizer.to_str())
    rng.shuffle(config["added_tokens"])  # the package then renumbers them
    extra = [*contents, " ", " ", "\u2003", "<b>", "EA"]
    compare(json.dumps(config), random_texts(300, seed, extra))


def test_added_tokens_of_white_space(compare):
    tokenizer = transparent()
    tokenizer.add_tokens([AddedToken("x", rstrip=True), AddedToken("\n", rstrip=True), "  ", "\t"])
    rng = random.Random(4)
    compare(tokenizer, ["".join(rng.choices("xy  \n\t", k=12)) for _ in range(500)])


@pytest.mark.slow
@pytest.mark.parametrize("name", [*PUBLISHED[:1], *PUBLISHED[3:], "qwen", "llama2"])
def test_long_runs(compare, name):
    runs = [unit * 200_000 + "x" for unit in ["a", " ", "\n", "7", "\u0301", "\u0301\u0323", "中"]]
    made = {"qwen": qwen_style, "llama2": llama2_style}
    compare(made[name]() if name in made else published(name), runs)


def sweep(template):
    codes = list(itertools.chain(*EVERY_CHARACTER))
    return [
        "".join(template.format(chr(code)) for code in codes[start : start + 64])
        for start in range(0, len(codes), 64)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", NORMALIZERS)
def test_every_character_is_normalized_alike(compare, name):
    compare(transparent(NORMALIZERS[name]), sweep("{0}a\u0345{0}\u0334"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert", "each digit", "llama", "by case"])
def test_every_character_is_split_alike(compare, name):
    compare(transparent(None, SPLITTERS[name]), sweep("A{0}1{0}!{0}a"))


@pytest.mark.slow
def test_every_character_borders_added_tokens_alike(compare):
    tokenizer = transparent()
    tokenizer.add_tokens([AddedToken("<a>", single_word=True, rstrip=True)])
    compare(tokenizer, sweep(".<a>{0}"))
