"""The demo workspace of 0.1.0, caught with its queues open. Its cases and labels are synthetic.

`written_by_0_1` holds what 0.1.0 made of that workspace: the sheet that a vendor still has, and
the columns, row count and digest of each queue's exports. They leave out `weight`, which changes
because these runs repeat inputs.
"""

import json
from hashlib import sha256
from pathlib import Path

import openpyxl
import pytest
from sqlalchemy import select

from secondread.app.labels.assignment import claim_next
from secondread.app.labels.record import Entry, record
from secondread.app.models import Item, Queue
from secondread.app.queues.settings import settings_of
from secondread.app.workspace import Workspace
from tests.operations.make_fixture import FOLDER
from tests.support.sheets import filled, read_rows, write_rows

WRITTEN = Path(__file__).with_name("written_by_0_1")
VENDOR_QUEUE = 13
# It holds 598 cases, so it is only taken up again.
LONG_QUEUE = 14


@pytest.fixture(params=["sqlite", "postgresql"])
def session(request, elsewhere, cli):
    config = elsewhere(request.param)
    assert cli("restore", FOLDER / "0001.backup").code == 0
    workspace = Workspace(config)
    with workspace.session() as opened:
        yield opened
    workspace.engine.dispose()


def test_labels_are_the_same_and_the_work_can_be_finished(session, cli):
    for queue_id, exports in json.loads((WRITTEN / "exports.json").read_text()).items():
        for what, then in exports.items():
            assert cli("queue", "export", queue_id, "--what", what, "-o", "now.csv").code == 0
            rows = [[row[name] for name in then["columns"].split()] for row in read_rows("now.csv")]
            digest = sha256(json.dumps(rows).encode()).hexdigest()
            assert (len(rows), digest) == (then["rows"], then["sha256"]), (queue_id, what)

    return_the_sheets(cli)
    assert session.get_one(Queue, VENDOR_QUEUE).label_count == 180

    unfinished = session.scalars(select(Queue).where(Queue.wanted > 0).order_by(Queue.id)).all()
    assert [queue.id for queue in unfinished] == [3, 5, 8, 9, 10, 11, LONG_QUEUE]
    for queue in unfinished[:-1]:
        expected = queue.label_count + queue.wanted
        for reviewer in queue.reviewers:
            while label_next(session, reviewer):
                pass
        assert queue.wanted == 0
        assert queue.label_count >= expected
        assert "open" not in session.scalars(select(Item.state).filter_by(queue_id=queue.id)).all()
    assert label_next(session, unfinished[-1].reviewers[0])
    assert unfinished[-1].wanted == 596


def return_the_sheets(cli):
    """Half of the rows come back in the CSV, and the other half in the workbook."""
    write_rows("back.csv", filled(read_rows(WRITTEN / "vendor-3.csv")[:30], "4"))
    workbook = openpyxl.load_workbook(WRITTEN / "vendor-3.xlsx")
    header, *rows = workbook.worksheets[0].rows
    value_column = [cell.value for cell in header].index("value")
    for row in rows[30:]:
        row[value_column].value = 4
    workbook.save("back.xlsx")
    for sheet in ("back.csv", "back.xlsx"):
        uploaded = cli("queue", "upload", VENDOR_QUEUE, sheet, "--as", "demo")
        assert "Added 30 labels" in uploaded.out, uploaded.err


def label_next(session, reviewer):
    item = claim_next(session, reviewer)
    if item:
        answers = {one.name: answer_to(one) for one in settings_of(reviewer.queue).questions}
        record(session, reviewer.queue, [Entry(reviewer, item.id, answers)])
    session.commit()
    return item


def answer_to(question):
    if question.type == "choice":
        return question.options[0].value
    return {
        "verdict": "pass",
        "score": 3,
        "preference": "tie",
        "paired_verdict": {"baseline": "pass", "candidate": "pass"},
        "span": [],
        "multi_choice": [],
    }[question.type]
