"""The text to erase, in every way that a file may have spelled it."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from html.entities import codepoint2name
from typing import Any
from urllib.parse import quote

from secondread.app.errors import Refusal
from secondread.app.models import ERASED, STAND_IN

SHORTEST = 3
LONGEST = 1_000
# JSON inside JSON doubles its backslashes each time.
_BACKSLASHES = r"\\{1,8}"
_BETWEEN_WORDS = rf"(?:\s|{_BACKSLASHES}(?:[nrt]|u00a0)|%20|&nbsp;|\+)+"
_MAY_BE_ESCAPED = re.compile(r"[\\%&]")


class WantedText:
    """Finds a text in any letter case, also escaped for JSON, CSV, HTML or an address."""

    def __init__(self, text: str) -> None:
        text = text.strip()
        if not SHORTEST <= len(text) <= LONGEST:
            raise Refusal(f"The text to erase must have {SHORTEST} to {LONGEST:,} characters.")
        if any(unicodedata.category(letter) == "Cs" or letter == "\0" for letter in text):
            raise Refusal("The text to erase holds a character that is not text.")
        forms = dict.fromkeys(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
        self._pattern = re.compile("|".join(map(_pattern_of, forms)), re.IGNORECASE)
        self._plain_words = [one.lower() for one in text.split() if re.fullmatch(r"[!#-~]+", one)]
        if self.is_in(ERASED) or self.is_in(STAND_IN):
            raise Refusal(f"That text is part of “{ERASED}”, which marks what has been erased.")

    def is_in(self, text: str) -> bool:
        # Most texts have no escape in them, and a plain search is many times quicker.
        if text.isascii() and not _MAY_BE_ESCAPED.search(text):
            lowered = text.lower()
            if not all(word in lowered for word in self._plain_words):
                return False
        return self._pattern.search(text) is not None

    def is_within(self, content: Any) -> bool:
        """Whether any key or text of some JSON holds it."""
        return any(map(self.is_in, _texts_in(content)))

    def cut_from(self, text: str) -> str:
        return self._pattern.sub(lambda _found: ERASED, text)


def with_texts_changed(content: Any, change: Callable[[str], str]) -> Any:
    """A copy of some JSON. Its keys stay as they are."""
    if isinstance(content, dict):
        return {key: with_texts_changed(value, change) for key, value in content.items()}
    if isinstance(content, list):
        return [with_texts_changed(value, change) for value in content]
    return change(content) if isinstance(content, str) else content


def _texts_in(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, dict):
        yield from content
        yield from _texts_in(list(content.values()))
    elif isinstance(content, list):
        for part in content:
            yield from _texts_in(part)


def _pattern_of(text: str) -> str:
    words = ("".join(f"(?:{'|'.join(_spellings(one))})" for one in word) for word in text.split())
    return _BETWEEN_WORDS.join(words)


def _spellings(letter: str) -> Iterator[str]:
    if letter in '"/\\':
        yield _BACKSLASHES + re.escape(letter)
    if letter == '"':
        yield '""'
    if letter == "'":
        yield "&apos;"
    for cased in dict.fromkeys([letter, letter.lower(), letter.upper()]):
        yield re.escape(cased)
        units = cased.encode("utf-16-be").hex(" ", 2).split()
        yield "".join(f"{_BACKSLASHES}u{unit}" for unit in units)
        if len(cased) == 1 and not (cased.isascii() and cased.isalnum()):
            yield re.escape(quote(cased, safe=""))
            yield f"&#0*{ord(cased)};|&#x0*{ord(cased):x};"
            if ord(cased) in codepoint2name:
                yield f"&{codepoint2name[ord(cased)]};"
