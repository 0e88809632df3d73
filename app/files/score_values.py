"""A score as a file writes it: a bare value, or an object that also says who gave it."""

import math
from contextlib import suppress
from typing import Any

from secondread.app.files.cells import is_missing, name_key, parse_number, parse_verdict, quoted
from secondread.app.files.import_options import parse_scale
from secondread.app.files.records import ScoreRecord

_SCORE_KEYS = frozenset(("value", "judge", "judge_version", "reason", "deterministic", "scale"))
_SCORE_KEY_BY_SPELLING = {name_key(key): key for key in _SCORE_KEYS}
_VERDICT_VALUES = {"pass": True, "fail": False, "cant_tell": None}


def score_value(value: Any) -> bool | float | None:
    if value is None or value is True or value is False:
        return value
    if isinstance(value, str):
        if value in _VERDICT_VALUES:
            return _VERDICT_VALUES[value]
        if any(map(str.isdigit, value)):
            return parse_number(value)
        if is_missing(value):
            return None
        with suppress(ValueError):
            return _VERDICT_VALUES[parse_verdict(value)]
    elif isinstance(value, float) and math.isnan(value):
        return None
    elif isinstance(value, int | float) and abs(value) < 1e300 and math.isfinite(value):
        return float(value)
    raise ValueError(
        f"{quoted(value)} is not pass, fail or a number. A missing one is blank or null"
    )


def described_score(written: dict[str, Any]) -> ScoreRecord:
    if not written.keys() <= _SCORE_KEYS:
        written = {_SCORE_KEY_BY_SPELLING.get(name_key(key), key): written[key] for key in written}
        if "value" not in written and not written.keys() <= _SCORE_KEYS:
            raise ValueError("it has no 'value'")
    score = ScoreRecord(score_value(written.get("value")))
    if "judge" in written:
        score.judge = _name(written["judge"])
    if "judge_version" in written:
        score.judge_version = _name(written["judge_version"])
    if reason := written.get("reason"):
        score.reason = str(reason)
    if deterministic := written.get("deterministic"):
        score.deterministic = parse_verdict(str(deterministic)) == "pass"
    if scale := written.get("scale"):
        score.scale = parse_scale(scale)
    return score


def _name(written: Any) -> str | None:
    return None if written is None else str(written).strip() or None
