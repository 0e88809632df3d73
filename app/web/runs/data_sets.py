"""Saving a filter, a queue or a comparison as a data set."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from secondread.app.files.settings import validate
from secondread.app.models import Run
from secondread.app.results.data_sets import DataSet, Selection, every_row, write_data_set
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at
from secondread.app.web.shared.downloads import download
from secondread.app.web.shared.forms import given_in_query
from secondread.app.web.shared.long_work import long_if

bp = Blueprint("data_sets", __name__, url_prefix="/projects/<project>/runs/<run>")


def requested_data_set(run: Run) -> DataSet:
    wanted = validate(Selection, given_in_query(Selection), "The filter")
    return DataSet(db(), run, wanted, blindfold())


@bp.get("/dataset.jsonl")
@allow(Access.ADMIN)
@long_if(sizes.writes_out_large_run, "Writing the data set")
def save(project: str, run: str) -> ResponseReturnValue:
    rows = every_row(requested_data_set(run_at(project, run)).page)
    return download(f"{run}-cases.jsonl", lambda stream: write_data_set(rows, stream))
