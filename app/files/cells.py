"""What people type into a cell, and the list of what was wrong with a file."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from secondread.app.errors import Refusal
from secondread.app.names import folded
from secondread.app.wording import counted

Verdict = Literal["pass", "fail", "cant_tell"]

MAX_PROBLEMS = 10_000

# What people, spreadsheets, databases, R and pandas write for "no value", in lower case.
NO_VALUE = frozenset(
    ("", "-", "--", "–", "—", "n/a", "n.a.", "na", "#n/a", "<na>", "nan", "none", "null", "\\n")
)

_SPELLINGS: dict[Verdict, str] = {
    "pass": "pass passed p yes y true 1 1.0 1,0 1.00 1,00",
    "fail": "fail failed f no n false 0 0.0 0,0 0.00 0,00",
    "cant_tell": "canttell cannottell c unsure ?",
}
_VERDICTS = {word: verdict for verdict, words in _SPELLINGS.items() for word in words.split()}
# East Asian keyboards type full-width letters and digits.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("−"): ord("-")}
_SEPARATORS = re.compile(r"[\s_\-\u200b\ufeff]+")
# What sets "can't tell", "cant_tell" and "Pass." apart from the spellings above.
_VERDICT_NOISE = re.compile(r"['’`\s]|(?<=[a-z])[_-]|(?<=[a-z])\.$")
PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_COMMA_OR_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([,.' \xa0\u202f])[0-9]{3}(\1[0-9]{3})*([.,][0-9]+)?")


class Problems:
    """Gathers every problem of a file, so that one refusal can list them all."""

    def __init__(self, filename: str, unit: str = "row") -> None:
        self.filename = filename
        self.unit = unit
        self._found: dict[tuple[int, str], None] = {}
        self._advice: dict[str, None] = {}

    def __len__(self) -> int:
        return len(self._found)

    def add(self, row: int | None, cause: str) -> None:
        """Note a problem. `row` is None for a problem of the whole file."""
        self._found[row or 0, cause] = None
        if len(self._found) >= MAX_PROBLEMS:
            raise self._refusal(f"at least {MAX_PROBLEMS:,} problems")

    def advise(self, remedy: str) -> None:
        """A remedy for many problems at once, which is said once."""
        self._advice[remedy] = None

    def raise_if_any(self) -> None:
        if self._found:
            raise self._refusal(counted(len(self), "problem"))

    def _refusal(self, count: str) -> Refusal:
        by_row = sorted(self._found, key=lambda problem: problem[0])
        listed = (f"{self.unit} {row}: {cause}" if row else cause for row, cause in by_row)
        message = f"{self.filename} has {count}, so none of it was used."
        return Refusal(" ".join([message, *self._advice]), listed)


def quoted(value: object) -> str:
    """A user's value for a message: short, and with its control characters spelled out."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:59] + "…")


def name_key(name: str) -> str:
    """What 'Case ID', 'case_id' and 'caseId' have in common."""
    return _SEPARATORS.sub("", folded(name))


def id_text(value: object) -> str:
    """An id or name from JSON, where it may be a number."""
    if isinstance(value, str):
        return value.strip()
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**53):
        return str(int(value))
    if value is None:
        return ""
    raise ValueError(f"{quoted(value)} is not text or a whole number. Put it in quotes")


def is_missing(text: str) -> bool:
    """Whether a cell says that it has no value. Where such a word can be a label, check first."""
    return text.strip().casefold() in NO_VALUE


def parse_verdict(text: str) -> Verdict:
    verdict = _VERDICTS.get(text)
    if verdict is None:
        verdict = _VERDICTS.get(
            _VERDICT_NOISE.sub("", text.translate(_TO_ASCII).strip().casefold())
        )
    if verdict is None:
        raise ValueError(f"{quoted(text)} is not pass, fail or can't tell")
    return verdict


def parse_number(text: str) -> float:
    digits = text.strip().translate(_TO_ASCII)
    if _COMMA_OR_THOUSANDS.fullmatch(digits):
        whole = digits.replace(",", "")
        decimal = digits.replace(",", ".")
        raise ValueError(f"{quoted(text)} could be {whole} or {decimal}: write one of those")
    if not PLAIN_NUMBER.fullmatch(digits):
        grouped = _GROUPED.fullmatch(digits)
        if grouped and not (grouped[3] or "").startswith(grouped[1]):
            digits = digits.replace(grouped[1], "")
        digits = digits.replace(",", ".")
    if not PLAIN_NUMBER.fullmatch(digits) or not math.isfinite(float(digits)):
        raise ValueError(f"{quoted(text)} is not a number")
    return float(digits)


class KnownIds:
    """Finds the id or name that a cell stands for, after a spreadsheet made 007 into 7."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._exact = set(ids)
        self._alike: dict[str | Decimal, list[str]] = {}
        for known in self._exact:
            self._alike.setdefault(self._likeness(known), []).append(known)

    def find(self, text: str) -> str | None:
        """The known id that a cell stands for.

        None if there is no such id. Raises ValueError if it could be several.
        """
        if text in self._exact:
            return text
        alike = self._alike.get(self._likeness(text), [])
        if len(alike) > 1:
            raise ValueError(f"{quoted(text)} could be {' or '.join(map(quoted, sorted(alike)))}")
        return alike[0] if alike else None

    @staticmethod
    def _likeness(text: str) -> str | Decimal:
        text = text.strip().lstrip("'")
        # 1.23457E+17 has lost digits, and so matches only the id that it equals exactly.
        return Decimal(text) if PLAIN_NUMBER.fullmatch(text) else folded(text)
