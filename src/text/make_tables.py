"""Prints tables.c, by asking the `tokenizers` package how it treats every code point.

    python src/text/make_tables.py > src/text/tables.c

Run it again when the sweep in tests/text finds that a new release of the package has moved on.
It takes Python 3.11, whose Unicode 14 is the baseline that regex_syntax.c assumes of PCRE2.
"""

import itertools
import sys
import unicodedata
from collections.abc import Callable, Iterator

import tokenizers
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

CHARACTERS = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]
CATEGORIES = "Ll Lm Lo Lt Lu Mc Me Mn Nd Nl No Pc Pd Pe Pf Pi Po Ps Sc Sk Sm So Zs"
NFC = normalizers.NFC().normalize_str
NFD = normalizers.NFD().normalize_str


def where(test: Callable[[str], bool]) -> set[str]:
    return set(filter(test, CHARACTERS))


def dropped_by_bert(clean_text: bool, strip_accents: bool) -> set[str]:
    bert = normalizers.BertNormalizer(clean_text, False, strip_accents, False)
    return where(lambda c: not bert.normalize_str(c))


def isolated_by(splitter: pre_tokenizers.PreTokenizer) -> set[str]:
    return where(lambda c: len(splitter.pre_tokenize_str(f"a{c}a")) == 3)


def word_characters() -> set[str]:
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.add_tokens([AddedToken("<word>", single_word=True)])
    return where(lambda c: tokenizer.encode("<word>" + c).ids == [0])


def is_reordered(c: str) -> bool:
    """Whether it trades places with a mark of the highest or of the lowest combining class."""
    return any(NFD(pair) != pair for pair in ("\u0345" + c, c + "\u0334"))


def trait_sets() -> list[set[str]]:
    """The characters that have each trait, in the order of the bits in tables.h."""
    decomposes = where(lambda c: NFD(c) != c)
    combining = where(lambda c: c not in decomposes and is_reordered(c))
    joins = combining | {part for c in decomposes if NFC(c) == c for part in NFD(c)[1:]}
    return [
        dropped_by_bert(clean_text=True, strip_accents=False),
        dropped_by_bert(clean_text=False, strip_accents=True) - decomposes,
        isolated_by(pre_tokenizers.BertPreTokenizer()),
        isolated_by(pre_tokenizers.Digits(individual_digits=True)),
        word_characters(),
        combining,
        decomposes,
        joins | {c for c in decomposes if NFC(c) != c or NFD(c)[0] in joins},
    ]


def trait_runs() -> Iterator[str]:
    traits = dict.fromkeys(CHARACTERS, 0)
    for bit, members in enumerate(trait_sets()):
        for c in members:
            traits[c] |= 1 << bit
    for bits, run in itertools.groupby(CHARACTERS, traits.__getitem__):
        yield f"0x{ord(next(run)):06X}{bits:02X},"


def recent_ranges() -> Iterator[tuple[int, int, str]]:
    unassigned = "".join(c for c in CHARACTERS if unicodedata.category(c) == "Cn")
    for category in CATEGORIES.split():
        members = normalizers.Replace(Regex(rf"\P{{{category}}}+"), "").normalize_str(unassigned)
        for _, group in itertools.groupby(enumerate(members), lambda at: ord(at[1]) - at[0]):
            run = [ord(c) for _, c in group]
            yield run[0], run[-1], category


def print_array(kind: str, name: str, items: list[str], per_line: int) -> None:
    print(f"\nconst size_t {name}_count = {len(items)};")
    print(f"const {kind} {name}s[] = {{")
    for start in range(0, len(items), per_line):
        print("   ", *items[start : start + per_line])
    print("};")


def main() -> None:
    if unicodedata.unidata_version != "14.0.0":
        sys.exit(f"this Python has Unicode {unicodedata.unidata_version}: run it with Python 3.11")
    print(f"// Written by make_tables.py from tokenizers {tokenizers.__version__}. Do not edit.")
    print('#include "text/tables.h"\n\n// clang-format off')
    print_array("uint32_t", "trd_trait_run", list(trait_runs()), 8)
    ranges = [f'{{0x{a:05X}, 0x{b:05X}, "{name}"}},' for a, b, name in sorted(recent_ranges())]
    print_array("trd_category_range", "trd_recent_range", ranges, 3)


if __name__ == "__main__":
    main()
