"""A queue that a vendor labels: two annotators' sheets are back, and the third is still out."""

import io

from secondread.app.demo.release import OLD
from secondread.app.demo.stage import Stage
from secondread.app.files.table_writer import write_rows
from secondread.app.files.tables import read_table
from secondread.app.models import Queue
from secondread.app.review.sheets.outgoing import write_vendor_sheet
from secondread.app.review.sheets.vendor_uploads import check_returned, keep_and_record

ANNOTATORS = ["vendor-1", "vendor-2", "vendor-3"]


def add(stage: Stage) -> None:
    queue = stage.open(
        "Helpfulness, by a vendor",
        OLD,
        criterion="helpful",
        scale=[1, 5],
        rubric="How far would the answer help the customer? 1 is not at all, and 5 fully.",
        sample=60,
        vendor_annotators=ANNOTATORS,
    )
    for annotator in ANNOTATORS[:2]:
        returned = _filled_in(stage, queue, annotator)
        filename = f"{annotator}.xlsx"
        checked = check_returned(stage.session, queue, returned, filename)
        keep_and_record(stage.session, queue, checked, returned, stage.owner)


def _filled_in(stage: Stage, queue: Queue, annotator: str) -> io.BytesIO:
    sent = io.BytesIO()
    returned = io.BytesIO()
    write_vendor_sheet(stage.session, queue, "csv", sent, annotator)
    table = read_table(sent, "sheet.csv")
    rows = [dict(zip(table.columns, row.cells, strict=True)) for row in table.rows]
    for row in rows:
        row["value"] = stage.random.choice("34455" if stage.truth[OLD][row["case_id"]] else "1223")
    write_rows(returned, "xlsx", table.columns, [list(row.values()) for row in rows])
    return returned
