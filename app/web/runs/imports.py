"""Importing a run from a file, with a preview for one whose columns need naming."""

from typing import Any, BinaryIO, cast

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from secondread.app.errors import NotFound, Refusal
from secondread.app.files.ambiguity import Ambiguity
from secondread.app.files.import_options import TOOLS
from secondread.app.files.run_previews import Preview, preview
from secondread.app.files.safe_cells import cell_text
from secondread.app.models import Project, Upload
from secondread.app.projects import find_project
from secondread.app.runs.imports import ImportedRun, import_runs, import_summary, plain_filename
from secondread.app.runs.store import unused_name
from secondread.app.uploads import discard_upload, open_upload, store_upload
from secondread.app.web.runs.import_choices import (
    ANSWER,
    MAX_COLUMNS_OFFERED,
    reading_options,
    recall_choices,
    remember_choices,
    score_rows,
    with_columns,
)
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, viewer
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import text_of
from secondread.app.web.shared.long_work import long_if

bp = Blueprint("imports", __name__, url_prefix="/projects/<project>/import")

MAX_COLUMNS_SHOWN = 200


@bp.route("", methods=["GET", "POST"])
@allow(Access.ADMIN)
@long_if(sizes.sends_large_file, "Reading the file")
def new(project: str) -> ResponseReturnValue:
    found = find_project(db(), project)
    if request.method != "POST":
        return render_template("imports/new.html", project=found, tools=TOOLS)
    try:
        return _import_or_preview(found)
    except Refusal as refusal:
        return form_again("imports/new.html", refusal, project=found, tools=TOOLS)


@bp.post("/<int:upload_id>")
@allow(Access.ADMIN)
@long_if(sizes.names_large_file, "Importing the run")
def mapped(project: str, upload_id: int) -> ResponseReturnValue:
    found = find_project(db(), project)
    upload = db().get(Upload, upload_id)
    if upload is None or upload.queue_id or upload.account_id != viewer().id:
        raise NotFound("That file has been imported already, or has expired.")
    options = reading_options()
    shown = None
    with open_upload(db(), upload) as stream:
        try:
            shown = preview(stream, upload.filename, options)
            # Answering a question about the file, or adding a score, leads back to the columns.
            if shown and ("score-rows" not in request.form or "add-score" in request.form):
                return _preview_page(found, upload, shown)
            chosen = with_columns(options, shown) if shown else options
            runs = import_runs(
                db(), found, text_of("name"), stream, upload.filename, chosen, viewer()
            )
        except Refusal as refusal:
            page = _page(found, upload, shown, refusal if isinstance(refusal, Ambiguity) else None)
            return form_again("imports/preview.html", refusal, **page)
    if shown:
        remember_choices(found, shown)
    discard_upload(db(), upload.id)
    return _imported(found, runs)


def _import_or_preview(project: Project) -> ResponseReturnValue:
    file = request.files.get("file")
    if not (file and file.filename):
        raise Refusal("Choose a file to import.")
    stream = cast(BinaryIO, file.stream)
    filename = plain_filename(file.filename)
    options = reading_options()
    name = unused_name(db(), project, text_of("name"))
    shown = question = None
    try:
        shown = preview(stream, filename, options)
        if not shown or not (shown.needs_checking or "preview" in request.form):
            runs = import_runs(db(), project, name, stream, filename, options, viewer())
            return _imported(project, runs)
    except Ambiguity as ambiguity:
        question = ambiguity
    upload = store_upload(db(), stream, filename, viewer())
    return _preview_page(project, upload, shown, question)


def _preview_page(
    project: Project, upload: Upload, shown: Preview | None, question: Ambiguity | None = None
) -> str:
    recalled = shown and "score-rows" not in request.form and recall_choices(project, shown)
    page = _page(project, upload, shown, question)
    return render_template("imports/preview.html", recalled=recalled, **page)


def _imported(project: Project, runs: list[ImportedRun]) -> ResponseReturnValue:
    # A flash lives in the cookie, which has no room for a sentence on each of many runs.
    flash(import_summary(runs[0])[:600] if len(runs) == 1 else f"Imported {len(runs)} runs.")
    if len(runs) == 1:
        return redirect(url_for("runs.show", project=project.name, run=runs[0].run.name), 303)
    return redirect(url_for("projects.runs", project=project.name), 303)


def _page(
    project: Project, upload: Upload, shown: Preview | None, question: Ambiguity | None = None
) -> dict[str, Any]:
    asked = f"{ANSWER}{question.option}{question.criterion or ''}" if question else None
    answered = [name for name in request.form if name.startswith(ANSWER) and name != asked]
    page = {
        "project": project,
        "upload": upload,
        "shown": shown,
        "question": question,
        "asked": asked,
        "carried": ["encoding", "by-code", *answered],
    }
    if shown is None:
        return page
    return page | {
        "headings": shown.columns[:MAX_COLUMNS_SHOWN],
        "columns": shown.columns[:MAX_COLUMNS_OFFERED],
        "rows": [[cell_text(cell) for cell in row[:MAX_COLUMNS_SHOWN]] for row in shown.rows],
        "score_rows": score_rows(shown),
    }
