"""A vendor's sheet out and back at two sizes, and exports of labels at two sizes.

All times are CPU seconds. A ratio of 10 between the sizes is linear.
"""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from unittest.mock import patch

from sqlalchemy import insert, literal, select
from sqlalchemy.orm import Session

from bench.report import Row, sized
from secondread.app import clock
from secondread.app.accounts.queries import add_account
from secondread.app.config import Config
from secondread.app.files.records import CaseRecord, RunRecord
from secondread.app.files.table_writer import write_rows
from secondread.app.files.tables import read_table
from secondread.app.models import Account, Item, Label, Queue, Reviewer, Role
from secondread.app.projects import DEFAULT_PROJECT, find_project
from secondread.app.queues.create import open_queue
from secondread.app.queues.draft import draft_queue
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.spec import QueueSpec
from secondread.app.results.exports import write_export
from secondread.app.review.sheets.outgoing import write_vendor_sheet
from secondread.app.review.sheets.vendor_uploads import check_returned, record_returned
from secondread.app.runs.store import store_run
from secondread.app.uploads import store_upload
from secondread.app.workspace import Workspace

SHARES_THE_MACHINE = True
SHEET_ROWS = 50_000
EXPORTED_LABELS = sized(50_000, 200_000)
MOST_SECONDS, MOST_GROWTH = 10, 13
ANSWER = "An answer of about the length that an assistant gives to a short question. " * 4


@contextmanager
def vendor_queue(rows: int, annotators: int) -> Iterator[tuple[Session, Queue, Account]]:
    with TemporaryDirectory() as folder:
        workspace = Workspace(Config(Path(folder)))
        with workspace.session() as session:
            owner = add_account(session, "owner", "owner@example.org", Role.OWNER, None)
            project = find_project(session, DEFAULT_PROJECT)
            cases = (
                CaseRecord(f"c{n}", f"Question {n}?", f"{n}. {ANSWER}")
                for n in range(rows // annotators)
            )
            store_run(session, project, "v1", RunRecord(cases))
            names = [f"annotator-{n}" for n in range(annotators)]
            spec = QueueSpec(run="v1", criterion="correct", rubric="", vendor_annotators=names)
            yield session, open_queue(session, draft_queue(session, project, spec), owner), owner
        workspace.engine.dispose()


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def filled_in(sent: io.BytesIO, file_format: str) -> io.BytesIO:
    table, returned = read_table(sent, f"sheet.{file_format}"), io.BytesIO()
    at = table.columns.index("value")
    rows = (
        [*row.cells[:at], "pass" if row.number % 7 else "fail", *row.cells[at + 1 :]]
        for row in table.rows
    )
    write_rows(returned, file_format, table.columns, rows)
    return returned


def round_trip(rows: int, file_format: str) -> dict[str, float]:
    with vendor_queue(rows, 2) as (session, queue, owner):
        sent, name = io.BytesIO(), f"sheet.{file_format}"
        download = seconds(partial(write_vendor_sheet, session, queue, file_format, sent))
        stream = filled_in(sent, file_format)
        started = time.process_time()
        returned = check_returned(session, queue, stream, name)
        upload = store_upload(session, stream, name, owner, queue.id)
        locked_at = []

        def noting_when(session: Session, queue_id: int) -> None:
            locked_at.append(time.process_time())
            lock_queue(session, queue_id)

        with patch("secondread.app.labels.batch.lock_queue", noting_when):
            record_returned(session, queue, returned, upload)
        session.commit()
        locked = time.process_time() - locked_at[0]
        whole = time.process_time() - started
        if queue.label_count != rows:
            raise RuntimeError(f"{queue.label_count} of {rows} labels were stored")
        return {"download": download, "upload": whole, "write lock in the upload": locked}


def exports(labels: int) -> dict[str, float]:
    with vendor_queue(labels, 5) as (session, queue, _):
        given = {"answers": '{"correct":"pass"}', "note": "", "created_at": clock.now()}
        given |= {"standing": True, "from_boost": False}
        every = select(Item.queue_id, Item.id, Reviewer.id, *map(literal, given.values()))
        session.execute(
            insert(Label).from_select(
                ["queue_id", "item_id", "reviewer_id", *given],
                every.join(Reviewer, Reviewer.queue_id == Item.queue_id),
            )
        )
        session.commit()
        times = {}
        for what, file_format in (("labels", "csv"), ("labels", "jsonl"), ("values", "csv")):
            with TemporaryFile() as stream:
                work = partial(write_export, session, queue, what, file_format, stream)
                times[f"{what} as {file_format.upper()}"] = seconds(work)
        return times


def run() -> Iterator[Row]:
    for file_format in ("csv", "xlsx"):
        small, large = (round_trip(rows, file_format) for rows in (SHEET_ROWS // 10, SHEET_ROWS))
        for step, taken in large.items():
            name = f"{file_format.upper()} sheet of {SHEET_ROWS:,} rows: {step}"
            yield Row(name, taken, "s", at_most=MOST_SECONDS)
            yield Row(f"{name}, growth", taken, "s", small[step], "a tenth", at_most=MOST_GROWTH)
    small, large = exports(EXPORTED_LABELS // 10), exports(EXPORTED_LABELS)
    for step, taken in large.items():
        name = f"Export from {EXPORTED_LABELS:,} labels: {step}"
        yield Row(name, taken, "s", small[step], "a tenth", at_most=MOST_GROWTH)
