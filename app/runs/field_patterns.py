"""Conditions on a metadata field, as regular expressions on the stored JSON of either database.

They follow `segments.Segment.holds`, so that a filter lists a rule's cases without reading a run
whole. `test_segment_matching.py` holds the two together.
"""

import re

import orjson
from sqlalchemy import ColumnElement, Text, case, false, true, type_coerce

from secondread.app.files.case_checks import MAX_DEPTH
from secondread.app.models import Case
from secondread.app.wording import NOT_GIVEN

_BETWEEN_WORDS = "[ _-]*"
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_PLAIN = r'[^"{}\[\]]*'


def _balanced(depth: int) -> str:
    """JSON that closes each bracket that it opens. It has one reading, so a search is linear."""
    nested = rf"|[{{\[]{_balanced(depth - 1)}[}}\]]{_PLAIN}" if depth else ""
    # One group for each level, because Python compiles groups by recursion.
    return f"{_PLAIN}(?:{_STRING}{_PLAIN}{nested})*"


_FLAT = _balanced(0)
# A regular expression cannot count brackets, so it spells out each level. With all that a case may
# have it takes a tenth of a second to compile, so that is left until a case needs it.
_USUAL = _balanced(12)
_DEEPEST = _balanced(MAX_DEPTH)


def field_is(field: str, value: str) -> ColumnElement[bool]:
    """With a blank value, it only has the field."""
    if value == NOT_GIVEN:
        return ~_has(field, r'(?!null|" *"|\])')
    return _has(field, _value(value) if value else "")


def as_stored(text: str) -> str:
    """As it stands between the quotes in JSON."""
    return orjson.dumps(text).decode()[1:-1]


def _has(field: str, value: str) -> ColumnElement[bool]:
    """The field a.b is a key of that name, or b inside a. `value` is a pattern."""
    path = field.removeprefix("metadata.").split(".")
    paths = [[field], path] if "." in field else [path]
    stored = type_coerce(Case.fields, Text)

    def alone_or_in_a_list(skipped: str) -> str:
        return rf"(?:\[(?:{skipped},)?|(?!\[)){value}" if value else ""

    def in_place(skipped: str) -> ColumnElement[bool]:
        keys = "|".join("".join(rf'\{{{skipped}"{_key(name)}' for name in one) for one in paths)
        return stored.regexp_match(f"(?i)^(?:{keys}){alone_or_in_a_list(skipped)}")

    # A search at any depth is many times quicker, and rules most cases out. It lets by a list
    # that has others in it.
    likely = rf"(?:{alone_or_in_a_list(_FLAT)}|\[{_FLAT}[{{\[])"
    anywhere = stored.regexp_match(f'(?i)[".]{_key(path[-1])}{likely}')
    is_usual = stored.regexp_match(rf"^\{{{_USUAL}\}}")
    return anywhere & case(
        (in_place(_USUAL), true()), (is_usual, false()), else_=in_place(_DEEPEST)
    )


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
