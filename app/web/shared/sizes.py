"""Which requests are large enough for the worker. Each test takes a view's arguments.

What falls short of these sizes takes a web process a few tenths of a second at most.
"""

from flask import request
from sqlalchemy import func, select

from secondread.app.models import Execution, Project, Queue, Run, Upload
from secondread.app.removal.remains import bytes_in_use
from secondread.app.web.shared.context import db

# Low, because a workbook or an archive unpacks to many times its size.
LARGE_FILE_BYTES = 100_000
# To read through and rank, and to write to a queue or a file.
MANY_CASES = 10_000
MANY_ROWS = 2_000
# To search through, or to write afresh.
LARGE_DATABASE_BYTES = 3_000_000


def sends_large_file(**_address: object) -> bool:
    return (request.content_length or 0) > LARGE_FILE_BYTES


def names_large_file(upload_id: int, **_address: object) -> bool:
    upload = db().get(Upload, upload_id)
    return upload is not None and upload.size > LARGE_FILE_BYTES


def reads_large_run(project: str, run: str, **_address: object) -> bool:
    return cases_in(project, run) > MANY_CASES


def writes_out_large_run(project: str, run: str, **_address: object) -> bool:
    return cases_in(project, run) > MANY_ROWS


def draws_from_large_run(queue_id: int, **_address: object) -> bool:
    queue = db().get(Queue, queue_id)
    return queue is not None and queue.run.case_count > MANY_CASES


def writes_out_large_queue(queue_id: int, **_address: object) -> bool:
    queue = db().get(Queue, queue_id)
    return queue is not None and queue.item_count + queue.label_count > MANY_ROWS


def rereads_large_queue(queue_id: int, **_address: object) -> bool:
    queue = db().get(Queue, queue_id)
    return queue is not None and queue.label_count > MANY_CASES


def ends_large_run(execution_id: int) -> bool:
    execution = db().get(Execution, execution_id)
    return execution is not None and execution.run.case_count > MANY_CASES


def reads_large_database(**_address: object) -> bool:
    """A GET only shows the form."""
    is_sent = request.method in ("POST", "DELETE")
    return is_sent and bytes_in_use(db().connection()) > LARGE_DATABASE_BYTES


def cases_in(project: str, run: str) -> int:
    """0 if there is no such run, which the view then says."""
    named = select(func.max(Run.case_count)).join(Project).where(Project.name == project)
    return db().scalar(named.where(Run.name == run)) or 0
