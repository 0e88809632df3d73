"""A tool's case made fit to store. Nobody can mend a log by hand, so no case may refuse it."""

import re
from typing import Any

from secondread.app.files.case_checks import MAX_DEPTH
from secondread.app.files.records import CaseRecord

_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_CONTENT = ("id", "input", "output", "expected", "error", "metadata", "group", "context", "steps")


def make_storable(case: CaseRecord) -> None:
    for field in _CONTENT:
        setattr(case, field, _storable(getattr(case, field)))
    for score in case.scores.values():
        score.reason = _storable(score.reason)


def _storable(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        return _HALF_A_PAIR.sub("\ufffd", value.replace("\0", "␀"))
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return str(value)
    if isinstance(value, dict | list) and depth >= MAX_DEPTH // 2:
        return repr(value)
    if isinstance(value, dict):
        return {_storable(key): _storable(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [_storable(inner, depth + 1) for inner in value]
    return value
