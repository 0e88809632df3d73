"""The sheet that goes out. It holds no judge's verdict, no key and no run's name."""

from collections.abc import Mapping, Sequence
from typing import BinaryIO

from sqlalchemy.orm import Session

from secondread.app.errors import Conflict, NotFound, Refusal
from secondread.app.files.table_writer import Layout, write_rows
from secondread.app.labels.leases import commit_as_shown
from secondread.app.labels.reasons import reasons_offered
from secondread.app.models import Queue, Reviewer, Source
from secondread.app.names import folded
from secondread.app.queues.settings import rubric_text, settings_of
from secondread.app.review.sheets.case_cells import case_table
from secondread.app.review.sheets.columns import drop_down, how_to_answer
from secondread.app.review.sheets.row_assignment import give_out
from secondread.app.wording import examples

FORMATS = ("xlsx", "csv")

_WIDTHS = {"input": 45, "expected": 35, "metadata": 24, "reasons": 24, "note": 35, "row_id": 24}


def check_takes_sheets(queue: Queue) -> None:
    if queue.source != Source.VENDOR:
        raise Refusal(f"Queue {queue.id} is not labelled by a vendor, so it has no sheet.")
    if not queue.is_open:
        raise Conflict(f"This queue is {queue.status}, and takes no more labels.")


def write_vendor_sheet(
    session: Session, queue: Queue, file_format: str, stream: BinaryIO, annotator: str | None = None
) -> int:
    """Write the rows that are still due, from everyone or from one annotator, and count them."""
    check_takes_sheets(queue)
    only = annotator_named(queue, annotator).id if annotator else None
    check_format(file_format)
    due = {} if queue.stopped else give_out(session, queue, only)
    return write_sheet(session, queue, due, file_format, stream)


def annotator_named(queue: Queue, name: str) -> Reviewer:
    active = [reviewer for reviewer in queue.reviewers if reviewer.active]
    for reviewer in active:
        if folded(reviewer.name) == folded(name):
            return reviewer
    known = examples([reviewer.name for reviewer in active], 30)
    raise NotFound(f"This queue names no annotator '{name}'. Its annotators are: {known}.")


def check_format(file_format: str) -> None:
    if file_format not in FORMATS:
        raise Refusal("A sheet is a .xlsx or a .csv file.")


def write_sheet(
    session: Session,
    queue: Queue,
    due: Mapping[int, Sequence[int]],
    file_format: str,
    stream: BinaryIO,
) -> int:
    """Write a sheet of the labels due, and count its rows.

    `due` has the reviewers' ids by item id. Commits, because the cases now count as shown.
    """
    check_format(file_format)
    commit_as_shown(session, queue)
    settings = settings_of(queue)
    to_fill = [*settings.value_columns, *(["reasons"] if reasons_offered(queue) else []), "note"]
    choices = dict(zip(settings.value_columns, map(drop_down, settings.questions), strict=True))
    with case_table(session, queue, due, file_format) as (to_read, cases):
        # The cells to fill stay beside the answer, as the buttons do on a page.
        behind = [column for column in to_read if column.startswith(("steps", "context"))]
        before = [column for column in to_read if column not in behind]
        layout = Layout(
            "Cases",
            widths=dict.fromkeys(settings.value_columns, 22) | dict.fromkeys(behind, 100) | _WIDTHS,
            wrap=[*to_read, *to_fill],
            drop_downs={column: listed for column, listed in choices.items() if listed},
            text_sheets={"Rubric": instructions(queue)},
        )
        columns = ["case_id", "annotator", *before, *to_fill, *behind, "row_id"]
        rows = ([case.get(column, "") for column in columns] for case in cases)
        write_rows(stream, file_format, columns, rows, layout)
    return sum(map(len, due.values()))


def instructions(queue: Queue) -> str:
    settings = settings_of(queue)
    lines = [queue.name, ""]
    for question, column in zip(settings.questions, settings.value_columns, strict=True):
        lines += [question.prompt, f"In the column “{column}”, give {how_to_answer(question)}.", ""]
    if reasons := reasons_offered(queue):
        lines.append("With a fail, you can say why in “reasons”: by number or name, ; between two.")
        lines += [*(f"{number}. {reason}" for number, reason in enumerate(reasons, 1)), ""]
    lines.append(
        "A note is optional. Leave a row blank to skip it. "
        "Rows may be sorted, but keep each one whole, with its case_id and row_id."
    )
    if queue.deadline:
        lines.append(f"Due by {queue.deadline}.")
    return "\n".join([*lines, "", rubric_text(queue)])
