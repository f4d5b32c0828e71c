#!/usr/bin/env python3
"""Draw the README's chart from the measured table in docs/performance.md.

    bench/chart.py > docs/speed.svg

Each case has a bar for each of Treadle's back ends and one for its fastest peer, all as multiples
of that peer's speed. Every row of the table is drawn, so the losses are there with the wins.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"
HEADER = "| Case | Shape | CUDA | Vulkan | Peers |"
TITLE = "Speed on an H100, as a multiple of the fastest peer's"
COLOURS = {"Treadle, CUDA": "#1565c0", "Treadle, Vulkan": "#e08a1e", "Fastest peer": "#9aa0a6"}

# In pixels.
WIDTH, LEFT, TOP, LONGEST_BAR = 900, 310, 78, 420
BAR, GAP = 12, 11


@dataclass
class Case:
    name: str
    shape: str
    figures: list[str]  # in the order of COLOURS


def speed_of(figure: str) -> float:
    """Of "51.5 µs in cuDNN" or "4,200 tokens/s", in a measure that holds within a case."""
    number, unit = figure.split()[:2]
    value = float(number.replace(",", ""))
    return value if unit.endswith("/s") else 1 / (value * {"µs": 1e-6, "ms": 1e-3}[unit])


def read_cases(page: str) -> Iterator[Case]:
    table = page[page.index(HEADER) :].split("\n\n")[0]
    for line in table.replace("`", "").splitlines()[2:]:
        name, shape, cuda, vulkan, peers = re.split(r"\s*\|\s*", line)[1:-1]
        yield Case(name, shape, [cuda, vulkan, max(peers.split("; "), key=speed_of)])


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words, quote=False)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def draw_case(case: Case, top: float, scale: float) -> Iterator[str]:
    yield text(
        LEFT - 10, top + 14, case.name, 'text-anchor="end" font-size="13" font-weight="bold"'
    )
    yield text(LEFT - 10, top + 29, case.shape, 'text-anchor="end" fill="#5f6368"')
    for row, (figure, colour) in enumerate(zip(case.figures, COLOURS.values(), strict=True)):
        multiple = speed_of(figure) / speed_of(case.figures[-1])
        label = figure if row == len(COLOURS) - 1 else f"{multiple:.2f}x, {figure}"
        yield box(LEFT, top + row * BAR, multiple * scale, colour)
        ink = 'fill="#c62828"' if round(multiple, 2) < 1 else ""
        yield text(LEFT + max(multiple, 1) * scale + 6, top + row * BAR + 10, label, ink)


def draw(cases: list[Case]) -> Iterator[str]:
    most = max(max(map(speed_of, case.figures)) / speed_of(case.figures[-1]) for case in cases)
    scale, step = LONGEST_BAR / most, len(COLOURS) * BAR + GAP
    height = TOP + len(cases) * step + 8
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img" '
        'font-family="Helvetica, Arial, sans-serif" font-size="11" fill="#202124">'
    )
    yield f'<title>{TITLE}</title><rect width="{WIDTH}" height="{height}" fill="white"/>'
    yield text(LEFT, 28, TITLE, 'font-size="16" font-weight="bold"')
    for column, (name, colour) in enumerate(COLOURS.items()):
        yield box(LEFT + 130 * column, 44, BAR, colour) + text(LEFT + 130 * column + 17, 54, name)
    yield text(LEFT + 130 * len(COLOURS), 54, "Losses are in red", 'fill="#c62828"')
    for row, case in enumerate(cases):
        yield from draw_case(case, TOP + row * step, scale)
    yield f'<path d="M{LEFT + scale:.1f} {TOP - 8}V{height - 10}" stroke="#202124"/>'
    yield "</svg>"


if __name__ == "__main__":
    print("\n".join(draw(list(read_cases(PAGE.read_text(encoding="utf-8"))))))
