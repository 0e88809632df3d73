"""What the readers of other tools' exports share."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

from app.errors import Refusal
from app.files import sources
from app.files.cells import Problems
from app.files.json_records import json_document, json_records, whole_text
from app.files.records import CaseRecord, ScoreRecord
from app.files.run_cases import score_value

NO_ANSWER = "The export holds no answer for this case."


@dataclass(frozen=True)
class Export:
    stream: BinaryIO
    filename: str
    encoding: str | None

    def document(self) -> Any:
        self._refuse_an_archive()
        return json_document(whole_text(self.stream, self.filename, self.encoding), self.filename)

    def lines(self) -> Iterator[dict[str, Any]]:
        self._refuse_an_archive()
        problems = Problems(self.filename, "line")
        for _, record in json_records(self.stream, problems, self.encoding):
            yield record
        problems.raise_if_any()

    def _refuse_an_archive(self) -> None:
        if sources.is_archive(self.stream):
            raise Refusal(f"{self.filename} is an archive or workbook, but this tool writes JSON.")


class UniqueNames:
    """Numbers the repeats of a name: a, a-2, a-3."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def __call__(self, name: str) -> str:
        self._seen[name] += 1
        return name if self._seen[name] == 1 else f"{name}-{self._seen[name]}"


def slug(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text)[:40].strip("-.").lower()


def optional_text(value: Any) -> str | None:
    return str(value) if value else None


def measured(value: Any) -> bool | float | None:
    """Tools write NaN for a score that they could not give."""
    try:
        return score_value(value)
    except ValueError:
        return None


def verdict_of(value: Any) -> bool | None:
    score = measured(value)
    return None if score is None else bool(score)


def overall(checks: Sequence[ScoreRecord], passed: bool | None, reason: Any = None) -> ScoreRecord:
    """A tool's verdict on a whole case is a model's if any of its checks is."""
    values = [check.value for check in checks]
    # Tools count a check that broke as one that failed.
    if passed is False and None in values and False not in values:
        passed = None
    judges = sorted({check.judge for check in checks if check.judge})
    return ScoreRecord(
        passed,
        judge=" + ".join(judges) or None,
        reason=optional_text(reason),
        deterministic=all(check.deterministic for check in checks),
    )


def settled(case: CaseRecord) -> CaseRecord:
    """A case with no answer is missing, whatever score the tool gave it."""
    if case.output is None and case.error is None:
        case.error = NO_ANSWER
    if case.error is not None:
        case.output, case.scores = None, {}
    return case
