"""Any value as the text of a cell, in which no formula or escape sequence runs."""

import re
from datetime import date
from typing import Any

import orjson

# Apostrophes that were already there count too, so that the guard can be taken off exactly.
_FORMULA = re.compile(r"(?![+-][0-9]+(\.[0-9]+)?\Z)'*(\s*[=+\-@＝＋－＠]|[\t\r])")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def cell_text(value: Any) -> str:
    if not isinstance(value, str):
        if value is None:
            return ""
        value = value.isoformat() if isinstance(value, date) else orjson.dumps(value).decode()
    return _CONTROL.sub(_visible, value)


def _visible(control: re.Match[str]) -> str:
    """Unicode has a picture for each C0 control, such as ␛ for escape."""
    code = ord(control[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def guarded(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a CSV cell as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text, 1) else text
