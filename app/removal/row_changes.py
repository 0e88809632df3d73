"""Searching the tables for a text, and what each row that holds it becomes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import Column, Table, Text, delete, select, type_coerce, update
from sqlalchemy.orm import Session

from secondread.app.models import ERASED, Base, Item, Queue
from secondread.app.progress import report_progress
from secondread.app.queues.settings import QueueSettings, settings_of
from secondread.app.removal.tables import TABLES, OnErase
from secondread.app.removal.wanted_text import WantedText, with_texts_changed
from secondread.app.results.policy.edits import with_where_values
from secondread.app.runs.stand_ins import stand_in, value_stand_in

_ELSEWHERE = (OnErase.NOT_SEARCHED, OnErase.CONTENT)
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
# The keys of a queue's settings that people only read.
_WORDING = ("rubric", "description", "hint", "anchors")


@dataclass(frozen=True)
class RowChange:
    table: Table
    # The row as it is, by column.
    row: dict[str, Any]
    # None deletes the row.
    values: dict[str, Any] | None
    # Whether the text is still in it afterwards.
    stays: bool

    @property
    def noun(self) -> str:
        return TABLES[self.table.name].noun

    def apply(self, session: Session) -> None:
        own = [column == self.row[column.name] for column in self.table.primary_key]
        if self.values is None:
            session.execute(delete(self.table).where(*own))
        elif self.values:
            session.execute(update(self.table).where(*own).values(self.values))


def row_changes(session: Session, wanted: WantedText, secret: str) -> Iterator[RowChange]:
    for name, told in TABLES.items():
        table = Base.metadata.tables[name]
        searched = [table.c[one] for one, how in told.columns.items() if how not in _ELSEWHERE]
        for key in keys_holding(session, table, searched, wanted):
            own = (column == value for column, value in zip(table.primary_key, key, strict=True))
            found = session.execute(select(table).where(*own)).first()
            # A member's name in a queue is their account's, which is reported.
            if found is None or (name == "reviewers" and found.account_id):
                continue
            row = found._asdict()
            holding = {one.name for one in searched if wanted.is_within(row[one.name])}
            if any(told.columns[one] == OnErase.ROW_GOES for one in holding):
                yield RowChange(table, row, None, stays=False)
            elif holding:
                after = {
                    one: _without(session, row, one, told.columns[one], wanted, secret)
                    for one in holding
                }
                changed = {one: value for one, value in after.items() if value != row[one]}
                yield RowChange(table, row, changed, stays=wanted.is_within(list(after.values())))


def keys_holding(
    session: Session, table: Table, columns: list[Column[Any]], wanted: WantedText
) -> list[tuple[Any, ...]]:
    """The primary keys of the rows with the text in one of these columns, as they are stored."""
    if not columns:
        return []
    width = len(table.primary_key)
    stored = [type_coerce(one, Text).label(f"stored_{one.name}") for one in columns]
    query = select(*table.primary_key, *stored).execution_options(yield_per=1_000)
    keys = []
    searched = 0
    for rows in session.connection().execute(query).partitions():
        keys += [row[:width] for row in rows if wanted.is_in("\0".join(filter(None, row[width:])))]
        searched += len(rows)
        report_progress(f"rows of {table.name} searched", searched)
    return keys


def without_free_text(
    settings: QueueSettings, answers: dict[str, Any], only: WantedText | None = None
) -> dict[str, Any]:
    """A label's answers with its texts and quotes erased: all, or `only` those that hold a text."""

    def erased(text: str) -> str:
        return ERASED if only is None or only.is_in(text) else text

    kept = dict(answers)
    for question in settings.questions:
        if not (answer := answers.get(question.name)):
            continue
        if question.type == "text":
            kept[question.name] = erased(answer)
        elif question.type == "span":
            kept[question.name] = [mark | {"text": erased(mark["text"])} for mark in answer]
    return kept


def _without(
    session: Session,
    row: dict[str, Any],
    column: str,
    how: OnErase,
    wanted: WantedText,
    secret: str,
) -> Any:
    def renamed(text: str) -> str:
        return value_stand_in(secret, text) if wanted.is_in(text) else text

    value = row[column]
    match how:
        case OnErase.CUT:
            return with_texts_changed(value, wanted.cut_from)
        case OnErase.CLEARED:
            return ERASED
        case OnErase.RENAMED:
            return stand_in(secret, value)
        case OnErase.VALUES_RENAMED:
            return with_texts_changed(value, renamed)
        case OnErase.ANSWERS:
            queue = session.get_one(Queue, session.get_one(Item, row["item_id"]).queue_id)
            return without_free_text(settings_of(queue), value, wanted)
        case OnErase.POLICY:
            policy = with_where_values(value, renamed)
            return _COMMENT.sub(lambda comment: wanted.cut_from(comment[0]), policy)
        case OnErase.QUESTIONS:
            return orjson.dumps(_reworded(orjson.loads(value), wanted)).decode()
    return value


def _reworded(settings: Any, wanted: WantedText) -> Any:
    if isinstance(settings, list):
        return [_reworded(part, wanted) for part in settings]
    if not isinstance(settings, dict):
        return settings
    return {
        key: with_texts_changed(value, wanted.cut_from)
        if key in _WORDING
        else _reworded(value, wanted)
        for key, value in settings.items()
    }
