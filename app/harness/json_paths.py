"""Reaching into the JSON of a case or a reply."""

import functools
import re
from typing import Any

import orjson

from secondread.app.files.records import CaseRecord
from secondread.app.retries import CallError


def pick(value: Any, path: str, whose: str) -> Any:
    """The part at a path such as `choices.0.text`, which may also be `$.choices[0].text`."""
    for step in _steps(path):
        try:
            value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            raise CallError(f"{whose} has nothing at {path}") from None
    return value


@functools.cache
def _steps(path: str) -> list[str]:
    return re.findall(r"[^.\[\]]+", path.removeprefix("$"))


def as_json(text: str) -> Any:
    """What the text spells, or the text itself if it is not JSON."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def as_dict(case: CaseRecord) -> dict[str, Any]:
    keys = ("id", "input", "output", "expected", "metadata", "context", "steps")
    return {key: getattr(case, key) for key in keys}
