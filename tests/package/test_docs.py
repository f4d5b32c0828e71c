"""The files that the documents name exist, and so do the pages and headings that they link to."""

import fnmatch
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
FOLDERS = ".ci bench cmake docs examples include python scripts src tests".split()
PATHS = [
    f"/{path.relative_to(ROOT)}" for folder in FOLDERS for path in (ROOT / folder).glob("**/*")
] + [f"/{name}" for name in FOLDERS]

# A path from one of our folders, or the name of a source file with as much of its path as you like.
FIRST = "|".join(map(re.escape, FOLDERS + [path.name for path in ROOT.glob("src/*/")]))
SOURCE = r"[\w*/]+\.(?:c|h|cu|cuh|comp|glsl|py|cmake)\b"
NAMED = re.compile(rf"(?<![\w/.$<-])(?!build/)(?:(?:{FIRST})/[\w*/.-]*|{SOURCE})")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def missing_from(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!\w+:)([^ )]+)\)", text):
        file, _, anchor = target.partition("#")
        linked = page.parent / file if file else page
        if not linked.exists() or anchor and anchor not in anchors_of(linked):
            yield target
    # A listing may name the reader's own sources, so only its paths count.
    listings = " ".join(re.findall(r"```sh\n(.*?)```", text, re.S))
    spans = " ".join(re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.S)))
    for name in NAMED.findall(spans) + [name for name in NAMED.findall(listings) if "/" in name]:
        pattern = "*/" + re.sub(r"(OP|NAME)\b", "*", name).rstrip("/.")
        if not fnmatch.filter(PATHS, pattern):
            yield name


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_what_a_page_names_exists(page):
    assert list(missing_from(page)) == []


def test_what_is_missing_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `heading`\n[a](#a-heading) [b](#gone) [c](gone.md) [d](page.md#lost)\n"
        "`ops/choose.c` `ops/gone.c` `src/gone/` `gone.cuh`\n```sh\nscripts/gone main.c\n```\n"
    )
    links = ["#gone", "gone.md", "page.md#lost"]
    names = ["ops/gone.c", "src/gone/", "gone.cuh", "scripts/gone"]
    assert list(missing_from(page)) == links + names
