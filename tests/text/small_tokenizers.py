"""Small tokenizers in the style of each family, trained on the corpus."""

import functools
import json

from texts import CORPUS, QWEN_PATTERN
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

MARK = "\u2581"
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
PREPEND_AND_REPLACE = normalizers.Sequence(
    [normalizers.Prepend(MARK), normalizers.Replace(" ", MARK)]
)


def piece_decoder(strip=1):
    steps = [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
    return decoders.Sequence([*steps, decoders.Strip(" ", strip, 0)])


@functools.cache
def trained_pieces():
    """Trained with no splits, so that a split in the wrong place changes the ids."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = PREPEND_AND_REPLACE
    trainer = trainers.BpeTrainer(vocab_size=900, limit_alphabet=120, show_progress=False)
    tokenizer.train_from_iterator([*CORPUS, *["a   b"] * 20], trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return list(model["vocab"]), list(map(tuple, model["merges"]))


def llama2_style(normalizer=PREPEND_AND_REPLACE, splitter=None, **options):
    pieces, merges = trained_pieces()
    tokens = ["<unk>", "<s>", "</s>", *BYTE_TOKENS, *pieces, "zqzq"]  # no merge leads to the last
    options = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True, **options}
    tokenizer = Tokenizer(models.BPE({text: i for i, text in enumerate(tokens)}, merges, **options))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = splitter
    tokenizer.decoder = piece_decoder()
    tokenizer.add_special_tokens(tokens[:3])
    return tokenizer


def byte_level(specials=("<s>", "</s>")):
    bare = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = bare
    trainer = trainers.BpeTrainer(
        vocab_size=900, initial_alphabet=bare.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator([*CORPUS, *["user\n\n\n a"] * 20], trainer)
    split = pre_tokenizers.Split(Regex(QWEN_PATTERN), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, bare])
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(list(specials))
    return tokenizer


def save(tokenizer, folder):
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
