"""What the readers of other tools' exports share."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, BinaryIO

from secondread.app.errors import Refusal
from secondread.app.files import sources
from secondread.app.files.cells import Problems, name_key
from secondread.app.files.documents import read_records
from secondread.app.files.exports.remarks import Remarks
from secondread.app.files.import_options import ImportOptions
from secondread.app.files.json_records import is_json, json_document, json_records, whole_text
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.files.run_columns import CONVERSATION_FIELDS
from secondread.app.files.score_values import score_value

NO_ANSWER = "The export holds no answer for this case."
_CHAT_KEYS = frozenset(map(name_key, CONVERSATION_FIELDS))


@dataclass(frozen=True)
class Export:
    stream: BinaryIO
    filename: str
    options: ImportOptions
    remarks: Remarks = field(default_factory=Remarks)

    def document(self) -> Any:
        self._refuse_an_archive()
        text = whole_text(self.stream, self.filename, self.options.encoding)
        return json_document(text, self.filename)

    def lines(self) -> Iterator[dict[str, Any]]:
        self._refuse_an_archive()
        problems = Problems(self.filename, "line")
        for _, record in json_records(self.stream, problems, self.options.encoding):
            yield record
        problems.raise_if_any()

    def records(self) -> Iterator[dict[str, Any]]:
        """Of JSON, JSON lines or CSV, or of each such file in a ZIP."""
        encoding = self.options.encoding
        if sources.is_archive(self.stream):
            for member in self.members():
                yield from member.records()
        elif not is_json(self.stream, self.filename, encoding):
            table = read_records(self.stream, self.filename, encoding=encoding, quotes="enclose")
            yield from (row for _, row in table.rows)
            table.problems.raise_if_any()
        elif self.filename.lower().endswith((".jsonl", ".ndjson")):
            yield from self.lines()
        else:
            try:
                # One document may be longer than a line or a record may be.
                document = self.document()
            except Refusal:
                yield from self.lines()
            else:
                yield from document if isinstance(document, list) else [document]

    def members(self) -> Iterator["Export"]:
        archive = sources.open_archive(self.stream, self.filename)
        for name in sorted(archive.namelist()):
            if name.endswith("/") or name.rpartition("/")[2].startswith("."):
                continue
            if not name.lower().endswith((".json", ".jsonl", ".ndjson", ".csv")):
                self.remarks.leave_out("file", "of the ZIP with no JSON or CSV")
                continue
            with sources.archive_faults(self.filename):
                content = io.BytesIO(archive.read(name))
            member = Export(content, name, self.options, self.remarks)
            member._refuse_an_archive()
            # A bucket has an empty file for each hour in which nothing happened.
            if content.getvalue().strip():
                yield member

    def declare(self, criterion: str, check: ScoreRecord) -> None:
        """Applies what the user said of a criterion, before it goes into an overall verdict."""
        key = name_key(criterion)
        for name, judge in self.options.judges.items():
            if name_key(name) == key:
                check.judge = judge
                check.deterministic = False
        if key in map(name_key, self.options.deterministic):
            check.judge = None
            check.deterministic = True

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


def overall(
    checks: Sequence[ScoreRecord], passed: bool | None, reason: Any = None, weighed: bool = False
) -> ScoreRecord:
    """A tool's verdict on a whole case is a model's if any of its checks is.

    `weighed` is a verdict by the checks' mean score, which one fail does not settle.
    """
    values = [check.value for check in checks]
    # Tools count a check that broke as one that failed, or under a negation as one that passed.
    if None in values and (not passed if weighed else False not in values):
        passed = None
    judges = sorted({one for check in checks if check.judge for one in check.judge.split(" + ")})
    return ScoreRecord(
        passed,
        judge=" + ".join(judges) or None,
        reason=optional_text(reason),
        deterministic=all(check.deterministic for check in checks),
    )


def group_repeats(cases: Sequence[CaseRecord], tests: Sequence[str]) -> None:
    """Groups the cases that repeat one test. `tests` names each case's, alike in every run."""
    if len(set(tests)) == len(tests):
        return
    chats = [_chat_of(case) for case in cases]
    turns = Counter(chat for chat, _ in set(zip(chats, tests, strict=True)))
    for case, chat, test in zip(cases, chats, tests, strict=True):
        # The tests of one conversation are no more independent than repeats are.
        case.group = chat if chat and turns[chat] > 1 else test


def _chat_of(case: CaseRecord) -> str | None:
    chats = (value for key, value in case.metadata.items() if name_key(key) in _CHAT_KEYS)
    return next((str(chat) for chat in chats if chat not in (None, "")), None)


def digest(content: Any) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def settled(case: CaseRecord) -> CaseRecord:
    """A case with no answer is missing, whatever score the tool gave it."""
    if case.output is None and case.error is None:
        case.error = NO_ANSWER
    if case.error is not None:
        case.output = None
        case.scores = {}
    return case
