"""The texts that tokenizers are compared on."""

import functools
import random
import unicodedata
from pathlib import Path

LINES = Path(__file__).with_name("corpus.txt").read_text(encoding="utf-8").splitlines()

EDGES = [
    "",
    " ",
    "\n",
    "  two  spaces   \t\r\n\r\n  \n x ",
    "a\0b \0 \x7f\x1c\x85\ufffd\ufeff\u00ad\u200b",
    "a \u180e b\u180e\u180e \u00a0\u2028\u3000c",
    "it'\u017f IT'S 'Ll",
    "e\u0301 a\u0323\u0302 a\u0302\u0323 \u1112\u1161\u11ab \uac00\u11a7 \u0344\u0f73",
    "x" * 100 + " " + "x" * 101 + " " + "\u00df" * 100,
]

CORPUS = [*LINES, *(unicodedata.normalize("NFD", s) for s in LINES), "\n".join(LINES), *EDGES]

# Past plane 3, all but the start of plane 14 is unassigned or private, and is only sampled.
EVERY_CHARACTER = [
    range(0xD800),
    range(0xE000, 0x40000),
    range(0x40000, 0xE0000, 61),
    range(0xE0000, 0xE1000),
    range(0x10FFFF, 0xE1000, -61),
]

QWEN_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
LLAMA_PATTERN = QWEN_PATTERN.replace(r"|\p{N}|", r"|\p{N}{1,3}|")
TEKKEN_PATTERN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@functools.cache
def character_pools():
    """Characters by category, so that rare kinds are drawn as often as letters. The unassigned
    ones include those of later versions of Unicode."""
    pools = {}
    for c in map(chr, [*range(0xD800), *range(0xE000, 0x20100)]):
        pools.setdefault(unicodedata.category(c), []).append(c)
        if unicodedata.combining(c):
            pools.setdefault("combining", []).append(c)
        if unicodedata.normalize("NFD", c) != c and not "\uac00" <= c <= "\ud7a3":
            pools.setdefault("composed", []).append(c)
    jamo = [chr(c) for c in range(0x1100, 0x1200)]
    return [*pools.values(), jamo, [chr(c) for c in range(0x300, 0x340)]]


def random_texts(count, seed, extra=()):
    """Random Unicode among words, white space and the strings in `extra`."""
    rng = random.Random(seed)
    pools = character_pools()
    words = " ".join(LINES).split()
    common = [*"  \n\r\taesA019.'-_", "'s", "'LL", "  "]

    def piece():
        pool = rng.choice([rng.choice(pools), rng.choice(pools), words, common, extra or common])
        text = rng.choice(pool)
        return unicodedata.normalize("NFD", text) if rng.random() < 0.1 else text

    return ["".join(piece() for _ in range(rng.randint(1, 30))) for _ in range(count)]
