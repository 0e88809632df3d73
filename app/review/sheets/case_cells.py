"""The cells in which a sheet shows each case."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile

import orjson
from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.content.plain import fields_text, passages_text, readable, steps_text
from secondread.app.labels.case_view import SHOWN_COLUMNS, CaseView, ShownCase, view_of
from secondread.app.models import Case, Item, Queue
from secondread.app.review.sheets.row_ids import ANYONE, row_id
from secondread.app.runs.suite import BaselineCase

Cells = dict[str, str]

# A cell holds 32,767 units, of which an emoji takes two.
CELL_LETTERS = 16_000
CONTINUED = " […continued in the next column]"


@contextmanager
def case_table(
    session: Session, queue: Queue, due: Mapping[int, Sequence[int]], file_format: str
) -> Iterator[tuple[list[str], Iterator[Cells]]]:
    """The columns to read, and the rows. Which columns there are shows only after the last row."""
    sides = ["_a", "_b"] if queue.baseline_id else [""]
    parts = {name: [name] for name in ("metadata", "input", "expected")}
    parts |= {name: [name + side for side in sides] for name in ("answer", "steps", "context")}
    # How many columns each part takes. A and B take as many as each other.
    widths = dict.fromkeys(parts, 0) | {"input": 1, "expected": 1, "answer": 1}
    with TemporaryFile() as spool:
        for row, view in _views(session, queue, due):
            for part, texts in _texts(view).items():
                for name, text in zip(parts[part], texts, strict=True):
                    pieces = _pieces(text) if file_format == "xlsx" else [text]
                    widths[part] = max(widths[part], len(pieces))
                    row.update(zip(_columns(name, len(pieces)), pieces, strict=True))
            spool.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
        spool.seek(0)
        columns = [
            column
            for part, names in parts.items()
            for name in names
            for column in _columns(name, widths[part])
        ]
        yield columns, map(orjson.loads, spool)


def _columns(name: str, count: int) -> list[str]:
    return [f"{name} ({number})" if number > 1 else name for number in range(1, count + 1)]


def _pieces(text: str) -> list[str]:
    pieces = [text[start : start + CELL_LETTERS] for start in range(0, len(text), CELL_LETTERS)]
    return [piece + CONTINUED for piece in pieces[:-1]] + pieces[-1:]


def _texts(view: CaseView) -> dict[str, list[str]]:
    """Of the parts that the case has."""
    texts = {"input": [readable(view.input)], "expected": [readable(view.expected)]}
    texts["answer"] = list(map(readable, view.outputs))
    if view.metadata:
        texts["metadata"] = [fields_text(view.metadata)]
    if any(view.steps):
        texts["steps"] = list(map(steps_text, view.steps))
    if any(view.contexts):
        texts["context"] = list(map(passages_text, view.contexts))
    return texts


def _views(
    session: Session, queue: Queue, due: Mapping[int, Sequence[int]]
) -> Iterator[tuple[Cells, CaseView]]:
    """For each row, the cells that say whose it is, and what it shows."""
    names = {ANYONE: "", **{reviewer.id: reviewer.name for reviewer in queue.reviewers}}
    query = (
        select(Item.id, Item.case_key, *SHOWN_COLUMNS)
        .join(Case, (Case.run_id == queue.run_id) & (Case.position == Item.position))
        .where(Item.queue_id == queue.id)
        .order_by(Item.id)
    )
    if queue.baseline_id:
        same = BaselineCase.position == Item.baseline_position
        query = query.join(BaselineCase, (BaselineCase.run_id == queue.baseline_id) & same)
        query = query.add_columns(*(getattr(BaselineCase, one.key) for one in SHOWN_COLUMNS))
    width = len(SHOWN_COLUMNS)
    for item_id, key, *values in session.connection().execute(
        query.execution_options(yield_per=500)
    ):
        cases = [ShownCase(*values[at : at + width]) for at in range(0, len(values), width)]
        for reviewer in due.get(item_id, ()):
            own_id = row_id(queue, reviewer, item_id)
            row = {"case_id": key, "annotator": names[reviewer], "row_id": own_id}
            yield row, view_of(queue, item_id, key, cases, reviewer)
