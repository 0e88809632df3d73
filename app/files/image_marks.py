"""The mark that stands in a case's text for a stored image: ![description](image:SHA256)."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import orjson

MARK = re.compile(r"!\[([^\[\]\n]*)\]\(image:([0-9a-f]{64})\)")
_DIGEST = re.compile(rb"\]\(image:([0-9a-f]{64})\)")


class ImageMark(NamedTuple):
    digest: str
    description: str = ""

    def __str__(self) -> str:
        return f"![{self.description}](image:{self.digest})"


def split_at_images(text: str) -> list[str | ImageMark]:
    """The text's pieces and images, in order, with no empty piece."""
    pieces: list[str | ImageMark] = []
    start = 0
    for mark in MARK.finditer(text):
        pieces += (text[start : mark.start()], ImageMark(mark[2], mark[1]))
        start = mark.end()
    return [piece for piece in (*pieces, text[start:]) if piece]


def with_images_named(text: str) -> str:
    """For a sheet, a terminal or an excerpt, which can only say where an image stands."""
    return MARK.sub(lambda mark: f"[image: {mark[1]}]" if mark[1] else "[image]", text)


def replace_marks(content: Any, replace: Callable[[ImageMark], str]) -> Any:
    """A copy of some JSON, with other text for each mark."""
    if isinstance(content, str):
        return MARK.sub(lambda mark: replace(ImageMark(mark[2], mark[1])), content)
    if isinstance(content, list):
        return [replace_marks(one, replace) for one in content]
    if isinstance(content, dict):
        return {key: replace_marks(value, replace) for key, value in content.items()}
    return content


def digests_in(content: Any) -> list[str]:
    """Of the images marked anywhere in some JSON, in order and once each."""
    return [digest.decode() for digest in dict.fromkeys(_DIGEST.findall(orjson.dumps(content)))]
