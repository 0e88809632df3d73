"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import itertools
import re
from collections import Counter
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.support.paths import ROOT

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*ROOT.glob("*.md"), *MANUAL, *ROOT.glob("examples/*/README.md")]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    for token in tokens(page):
        for child in token.children or ():
            if address := child.attrGet("href") or child.attrGet("src"):
                yield urlsplit(address)


def anchors(page):
    """As GitHub makes them from the headings."""
    parsed = tokens(page)
    seen = Counter()
    for token, inline in itertools.pairwise(parsed):
        if token.type == "heading_open":
            name = re.sub(r"[^\w -]", "", inline.content.lower()).replace(" ", "-")
            yield f"{name}-{seen[name]}" if seen[name] else name
            seen[name] += 1


def broken_links(page):
    for link in links(page):
        if link.scheme:
            continue
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
            yield link.geturl()


def test_every_link_resolves():
    broken = [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in broken_links(page)]
    assert not broken, "\n".join(broken)


def test_a_missing_file_picture_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# One `two`\n[a](#one-two) [b](page.md#three) [c](gone.md) ![d](gone.png)")
    assert list(broken_links(page)) == ["page.md#three", "gone.md", "gone.png"]


def test_the_readme_lists_every_page():
    listed = {ROOT / link.path for link in links(ROOT / "README.md")}
    assert [page.name for page in MANUAL if page not in listed] == []
