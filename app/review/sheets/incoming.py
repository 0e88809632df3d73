"""A sheet that has come back: its rows, and the labels in them, with every problem found."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from typing import BinaryIO, NamedTuple

from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.files.ambiguity import offering_no_options
from secondread.app.files.cells import KnownIds, Problems, is_missing, quoted
from secondread.app.files.tables import Table, read_table
from secondread.app.labels.batch import Batch
from secondread.app.labels.case_state import Answers, fills_a_place
from secondread.app.labels.coin import candidate_first
from secondread.app.labels.reasons import reasons_offered
from secondread.app.labels.record import Entry
from secondread.app.models import Queue, Reviewer, Source
from secondread.app.names import folded
from secondread.app.questions import Shown
from secondread.app.queues.settings import QueueSettings, settings_of
from secondread.app.review.sheets.columns import CANT_TELL, is_unanswered, read_answers
from secondread.app.review.sheets.revisions import (
    AlreadyStored,
    StoredLabel,
    describe_stored,
    stored_labels,
)
from secondread.app.review.sheets.row_ids import ANYONE, row_id, target_of
from secondread.app.review.sheets.row_lookup import DrawnCases
from secondread.app.wording import counted, examples

COLUMNS = ("case_id", "annotator", "value", "reasons", "note", "row_id")


class SheetRow(NamedTuple):
    number: int
    case_id: str
    annotator: str
    row_id: str
    values: tuple[str, ...]
    note: str
    reasons: str


@dataclass(frozen=True)
class Revision:
    """A row that replaces its annotator's label, with both in the sheet's words."""

    row: int
    case_id: str
    annotator: str
    before: str
    after: str


@dataclass(frozen=True)
class Sheet:
    filename: str
    filled: list[SheetRow]
    blank: int
    notes_without_value: int
    # The queues that its row ids name.
    queue_ids: set[int]
    problems: Problems
    # `labels_in` fills these in. The first holds row numbers.
    already_stored: list[int] = field(default_factory=list)
    revisions: list[Revision] = field(default_factory=list)

    @property
    def skipped(self) -> str:
        lost = self.notes_without_value
        notes = f", {lost:,} of them with a note that is not kept" if lost else ""
        stored = f", and {len(self.already_stored):,} already stored" if self.already_stored else ""
        return f"{counted(self.blank, 'row')} with no value{notes}{stored}"


@offering_no_options()
def open_sheet(stream: BinaryIO, filename: str, encoding: str | None) -> Table:
    table = read_table(stream, filename, expect=COLUMNS, encoding=encoding)
    # Problems with the labels are found later, and are listed together with the table's.
    table.raises_at_end = False
    return table


@offering_no_options()
def read_sheet(table: Table, settings: QueueSettings | None = None) -> Sheet:
    """A local sample's sheet is read before its queue is known, and has one column of values."""
    value_columns = settings.value_columns if settings else ("value",)
    questions = settings.questions if settings else ()
    table.require("case_id", *value_columns)
    filled = []
    queue_ids = set()
    blank = 0
    notes = 0
    for row in table.rows:
        values = tuple(row[column] for column in value_columns)
        own_id = row["row_id"].lower()
        if target := target_of(own_id):
            queue_ids.add(target.queue_id)
        if not is_unanswered(questions, values):
            who = (row["case_id"], row["annotator"], own_id)
            filled.append(SheetRow(row.number, *who, values, row["note"], row["reasons"]))
        else:
            blank += 1
            notes += bool(row["note"])
    if not filled:
        table.problems.raise_if_any()
        raise Refusal(f"{table.filename} has no labels: no row has a value filled in.")
    return Sheet(
        filename=table.filename,
        filled=filled,
        blank=blank,
        notes_without_value=notes,
        queue_ids=queue_ids,
        problems=table.problems,
    )


def check_belongs(sheet: Sheet, queue: Queue) -> None:
    if sheet.queue_ids and queue.id not in sheet.queue_ids:
        raise Refusal(
            f"{sheet.filename} is a sheet of queue {min(sheet.queue_ids)}, not of queue {queue.id}."
        )
    if queue.baseline_id and not sheet.queue_ids:
        raise Refusal(
            f"{sheet.filename} has no row_id, and only that says which answer a row showed as A. "
            "Fill in the sheet as it was given out."
        )


def labels_in(session: Session, queue: Queue, sheet: Sheet, *, skip_stored: bool = False) -> Batch:
    """The sheet's new labels and revisions. It writes nothing and takes no lock.

    A Refusal lists every problem with its row.
    """
    reader = _RowReader(session, queue, sheet)
    stored = stored_labels(session, queue)
    first_rows: dict[tuple[int, int], int] = {}
    rows: list[tuple[int, Entry]] = []
    for row in sheet.filled:
        entry, causes = reader.entry_of(row)
        for cause in causes:
            sheet.problems.add(row.number, cause)
        if entry is None:
            continue
        whose = (entry.item_id, entry.reviewer.id)
        key = reader.cases.keys[entry.item_id]
        who = entry.reviewer.name
        first = first_rows.setdefault(whose, row.number)
        earlier = stored.get(whose)
        if first != row.number:
            cause = f"{who} has a second verdict on case {quoted(key)}, after row {first}"
            sheet.problems.add(row.number, cause)
        elif earlier is None:
            rows.append((row.number, entry))
        elif earlier.is_repeated_by(entry):
            sheet.already_stored.append(row.number)
        else:
            rows.append((row.number, replace(entry, revision=True)))
            shown = Shown(
                reader.settings.paired and candidate_first(queue, whose[1], entry.item_id)
            )
            before = _in_words(reader.settings, earlier, shown)
            after = _in_words(reader.settings, entry, shown)
            sheet.revisions.append(
                Revision(row=row.number, case_id=key, annotator=who, before=before, after=after)
            )
    rows.sort(key=lambda row: _precedence(reader.settings, row[1]))
    batch = Batch(session, queue, [entry for _, entry in rows])
    for index, refusal in batch.refused:
        sheet.problems.add(rows[index][0], refusal.message)
    if sheet.already_stored and not skip_stored:
        if sheet.problems:
            sheet.problems.add(None, describe_stored(sheet.already_stored))
        elif rows:
            raise AlreadyStored(sheet.filename, sheet.already_stored, batch.entries)
    sheet.problems.raise_if_any()
    if not rows:
        raise Refusal(f"{sheet.filename} has nothing new: every filled row is already stored.")
    return batch


def _precedence(settings: QueueSettings, entry: Entry) -> tuple[bool, bool, bool]:
    """Rows that need no free place go first, so that the order of the rows refuses nothing."""
    return fills_a_place(settings, entry.answers), not entry.revision, not entry.given_out


def _in_words(settings: QueueSettings, label: StoredLabel | Entry, shown: Shown) -> str:
    answers = label.answers
    given = (" / ".join(one.as_given(answers[one.name], shown)) for one in settings.questions)
    words = "; ".join(given).replace("cant_tell", CANT_TELL)
    if label.reasons:
        words += f" ({'; '.join(label.reasons)})"
    return f"{words} (note: {label.note})" if label.note else words


def tally(queue: Queue, batch: Batch) -> dict[str, Counter[str]]:
    """Each annotator's answers as they gave them, which tells no A from B."""
    settings = settings_of(queue)
    question = settings.question
    listed = (
        len(settings.questions) == 1 and question.options and question.template != "multi_choice"
    )
    counts: dict[str, Counter[str]] = {}
    for entry in batch.entries:
        given = ""
        if listed:
            first = question.paired and candidate_first(queue, entry.reviewer.id, entry.item_id)
            given = " / ".join(question.as_given(entry.answers[question.name], Shown(first)))
        counts.setdefault(entry.reviewer.name, Counter())[given] += 1
    return counts


class _RowReader:
    def __init__(self, session: Session, queue: Queue, sheet: Sheet) -> None:
        self.queue = queue
        self.settings = settings_of(queue)
        self.cases = DrawnCases(session, queue, {row.case_id for row in sheet.filled})
        self._reviewers = {folded(one.name): one for one in queue.reviewers}
        self._given_out = {one.id: set(one.given_out or ()) for one in queue.reviewers}
        self._from_vendor = queue.source == Source.VENDOR
        self._offered = {
            spelling: reason
            for number, reason in enumerate(reasons_offered(queue), 1)
            for spelling in (str(number), folded(reason))
        }
        self._names = KnownIds(self._reviewers)
        self._reviewer = cache(self._find_reviewer)
        self._answers = cache(self._read_answers)

    def entry_of(self, row: SheetRow) -> tuple[Entry | None, list[str]]:
        """The row's label, or what is wrong with its annotator, its case and its value."""
        reviewer = None
        item_id = None
        answers = None
        causes = []
        try:
            reviewer = self._reviewer(row.annotator)
        except ValueError as error:
            causes.append(str(error))
        try:
            item_id = self._item_id(row, reviewer)
        except ValueError as error:
            causes.append(str(error))
        first = False
        if self.settings.paired and reviewer and item_id:
            first = candidate_first(self.queue, reviewer.id, item_id)
        try:
            answers = self._answers(row.values, first)
        except ValueError as error:
            causes.append(str(error))
        if not (reviewer and item_id and answers):
            return None, causes
        # A row id that has passed its check can only have come from the workspace.
        given_out = self._from_vendor and (
            bool(row.row_id) or item_id in self._given_out[reviewer.id]
        )
        if not (given_out or reviewer.active):
            return None, [f"{reviewer.name} has been removed, and was never given this row"]
        reasons = self._reasons_in(row.reasons)
        return Entry(reviewer, item_id, answers, row.note, reasons, given_out=given_out), []

    def _reasons_in(self, cell: str) -> list[str]:
        """By name or by number. Where none were offered, the column is the sender's own."""
        if not self._offered or (is_missing(cell) and folded(cell) not in self._offered):
            return []
        numbers = re.fullmatch(r"[\d\s,;]+", cell)
        parts = (part.strip() for part in re.split(r"[\s,;]" if numbers else "[;\n]", cell))
        return [self._offered.get(folded(part), part) for part in parts if part]

    def _read_answers(self, values: tuple[str, ...], first: bool) -> Answers:
        return read_answers(self.settings, values, Shown(first))

    def _find_reviewer(self, name: str) -> Reviewer:
        if not name:
            raise ValueError("the annotator is empty. Fill it in, or name one for all such rows")
        if known := self._names.find(folded(name)):
            return self._reviewers[known]
        names = examples([one.name for one in self._reviewers.values() if one.active])
        raise ValueError(f"this queue names no annotator {quoted(name)} (it has {names})")

    def _item_id(self, row: SheetRow, reviewer: Reviewer | None) -> int:
        if not row.row_id and not self.settings.paired:
            return self.cases.find(row.case_id)
        target = target_of(row.row_id)
        if target is None:
            raise ValueError(f"{quoted(row.row_id)} is not the row_id that the row was given")
        if target.queue_id != self.queue.id or target.item_id not in self.cases.keys:
            raise ValueError("its row_id is from another queue's sheet")
        self.cases.confirm(row.case_id, target.item_id)
        if reviewer and not any(
            row.row_id == row_id(self.queue, owner, target.item_id)
            for owner in (reviewer.id, ANYONE)
        ):
            raise ValueError(
                f"its row_id was not given out for {quoted(reviewer.name)} on case "
                f"{quoted(row.case_id)}. Each annotator fills in the rows with their own name"
            )
        return target.item_id


def signed(sheet: Sheet, name: str | None) -> None:
    """Put a name in the rows whose annotator is blank."""
    if name:
        sheet.filled[:] = [row._replace(annotator=row.annotator or name) for row in sheet.filled]
