"""Rows of a returned sheet on which their annotator already has a label."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.labels.case_state import Answers
from secondread.app.labels.record import Entry
from secondread.app.models import Label, Queue
from secondread.app.models.labels import reason_names
from secondread.app.wording import counted, examples


@dataclass(frozen=True)
class StoredLabel:
    answers: Answers
    note: str
    reasons: list[str]

    def is_repeated_by(self, entry: Entry) -> bool:
        """A blank note or reason changes nothing, since a file need not have the column."""
        note = entry.note.replace("\r\n", "\n").strip()
        same_reasons = not entry.reasons or set(entry.reasons) == set(self.reasons)
        return entry.answers == self.answers and note in ("", self.note) and same_reasons


class AlreadyStored(Refusal):
    """Nothing is wrong with the file, except that some of its rows were uploaded before."""

    def __init__(self, filename: str, rows: Sequence[int], rest: Sequence[Entry]) -> None:
        super().__init__(f"{filename} was not used: {describe_stored(rows)}.")
        self.rest = describe_entries(rest)

    def offering(self, option: str) -> Refusal:
        """The refusal, with the option that takes the other rows."""
        return Refusal(f"{self.message} To add its {self.rest} alone, {option}.")


def stored_labels(session: Session, queue: Queue) -> dict[tuple[int, int], StoredLabel]:
    """The standing labels, by item id and reviewer id."""
    query = select(Label.item_id, Label.reviewer_id, Label.answers, Label.note, Label.reasons)
    found = session.execute(query.filter_by(queue_id=queue.id, standing=True))
    return {
        (item_id, reviewer_id): StoredLabel(answers, note, reason_names(reasons))
        for item_id, reviewer_id, answers, note, reasons in found
    }


def describe_stored(rows: Sequence[int]) -> str:
    if len(rows) == 1:
        return f"row {rows[0]} is already stored"
    return f"{len(rows):,} rows are already stored ({examples([str(row) for row in rows])})"


def describe_entries(entries: Sequence[Entry]) -> str:
    """Such as "3 labels and 1 revision"."""
    revisions = sum(entry.revision for entry in entries)
    counts = {"label": len(entries) - revisions, "revision": revisions}
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count)
