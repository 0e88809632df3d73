"""Conditions on a metadata field, as regular expressions on the stored JSON of either database.

They follow `segments.Segment.holds`, so that a filter lists a rule's cases without reading a run
whole. `test_segment_matching.py` holds the two together.
"""

import re

import orjson
from sqlalchemy import ColumnElement, Text, type_coerce

from secondread.app.models import Case
from secondread.app.wording import NOT_GIVEN

_BETWEEN_WORDS = "[ _-]*"
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_PLAIN = r'[^"{}\[\]]*'
# A regular expression cannot count brackets. In metadata that is deeper, a field's name is enough.
_DEEPEST = 12


def _balanced(depth: int) -> str:
    """JSON that closes each bracket that it opens. It has one reading, so a search is linear."""
    nested = rf"|[{{\[]{_balanced(depth - 1)}[}}\]]" if depth else ""
    return f"{_PLAIN}(?:(?:{_STRING}{nested}){_PLAIN})*"


_SKIPPED = _balanced(_DEEPEST)
# Up to where a value starts, alone or in a list.
_BEFORE_A_VALUE = rf"(?:\[(?:{_SKIPPED},)?|(?!\[))"


def field_is(field: str, value: str) -> ColumnElement[bool]:
    """With a blank value, it only has the field."""
    if value == NOT_GIVEN:
        return ~_followed_by(field, _BEFORE_A_VALUE + r'(?!null|" *"|\])')
    return _followed_by(field, _BEFORE_A_VALUE + _value(value) if value else "")


def as_stored(text: str) -> str:
    """As it stands between the quotes in JSON."""
    return orjson.dumps(text).decode()[1:-1]


def _followed_by(field: str, pattern: str) -> ColumnElement[bool]:
    """The field a.b is a key of that name, or b inside a."""
    path = field.removeprefix("metadata.").split(".")
    paths = [[field], path] if "." in field else [path]
    keys = "|".join("".join(rf'\{{{_SKIPPED}"{_key(name)}' for name in one) for one in paths)
    stored = type_coerce(Case.fields, Text)
    # A search at any depth is many times quicker, and rules most cases out.
    anywhere = stored.regexp_match(f'(?i)[".]{_key(path[-1])}{pattern}')
    in_place = stored.regexp_match(f"(?i)^(?:{keys}){pattern}")
    too_deep = ~stored.regexp_match(rf"^\{{{_SKIPPED}\}}")
    return anywhere & (in_place | too_deep)


def _key(name: str) -> str:
    """However its words are joined, with the quote and colon that end it."""
    letters = [re.escape(as_stored(letter)) for letter in re.sub(_BETWEEN_WORDS, "", name)]
    return _BETWEEN_WORDS.join(["", *letters, '":'])


def _value(value: str) -> str:
    """As text or not."""
    if whole := re.fullmatch(r"(-?\d+)(\.0+)?", value):
        text = bare = rf"{whole[1]}(?:\.0+)?"
    else:
        text = re.escape(as_stored(value))
        bare = re.escape(value)
    return rf'(?:" *{text} *"|{bare}[],}}])'
