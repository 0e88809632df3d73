"""Importing a run from a file, with a preview for one whose columns need naming."""

from dataclasses import replace
from typing import Any, BinaryIO, cast

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from app.errors import NotFound, Refusal
from app.files.import_options import parse_scale
from app.files.run_columns import USUAL_NAMES, field_of
from app.files.runs import TOOLS, ImportOptions, Preview, UnmappedColumns, preview, wants_preview
from app.files.writing import cell_text
from app.models import Project, Upload
from app.projects import find_project
from app.runs.importing import ImportedRun, import_runs, import_summary, plain_filename
from app.runs.storing import unused_name
from app.runs.uploads import discard_upload, open_upload, store_upload
from app.web.access import Access, allow
from app.web.context import db, viewer
from app.web.errors import form_again
from app.web.forms import text_of

bp = Blueprint("imports", __name__, url_prefix="/projects/<project>/import")

MAX_COLUMNS_SHOWN = 200
SPARE_SCORE_ROWS = 2


@bp.route("", methods=["GET", "POST"])
@allow(Access.ADMIN)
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
def mapped(project: str, upload_id: int) -> ResponseReturnValue:
    found, upload = find_project(db(), project), db().get(Upload, upload_id)
    if upload is None or upload.queue_id or upload.account_id != viewer().id:
        raise NotFound("That file has been imported already, or has expired.")
    options = ImportOptions(encoding=text_of("encoding") or None, dataset="dataset" in request.form)
    with open_upload(db(), upload) as stream:
        shown = preview(stream, upload.filename, options)
        try:
            chosen = _with_choices(options, shown)
            runs = import_runs(
                db(), found, text_of("name"), stream, upload.filename, chosen, viewer()
            )
        except Refusal as refusal:
            if isinstance(refusal, UnmappedColumns):
                refusal = Refusal(refusal.message, ["Choose the columns below."])
            return form_again("imports/preview.html", refusal, **_page(found, upload, shown))
    discard_upload(db(), upload.id)
    return _imported(found, runs)


def _import_or_preview(project: Project) -> ResponseReturnValue:
    file = request.files.get("file")
    if not (file and file.filename):
        raise Refusal("Choose a file to import.")
    stream, filename = cast(BinaryIO, file.stream), plain_filename(file.filename)
    options = ImportOptions(
        tool=text_of("tool") or None,
        encoding=text_of("encoding") or None,
        deterministic=[name.strip() for name in text_of("by-code").split(",") if name.strip()],
        merge="merge" in request.form,
    )
    name = unused_name(db(), project, text_of("name"))
    if not wants_preview(stream, filename, options, always="preview" in request.form):
        runs = import_runs(db(), project, name, stream, filename, options, viewer())
        return _imported(project, runs)
    shown = preview(stream, filename, options)
    upload = store_upload(db(), stream, filename, viewer())
    return render_template("imports/preview.html", **_page(project, upload, shown))


def _imported(project: Project, runs: list[ImportedRun]) -> ResponseReturnValue:
    # A flash lives in the cookie, which has no room for a sentence on each of many runs.
    flash(import_summary(runs[0])[:600] if len(runs) == 1 else f"Imported {len(runs)} runs.")
    if len(runs) == 1:
        return redirect(url_for("runs.show", project=project.name, run=runs[0].run.name), 303)
    return redirect(url_for("projects.runs", project=project.name), 303)


def _score_rows(shown: Preview) -> list[tuple[str, str]]:
    """Each guessed criterion with its column, and blank rows for more."""
    guessed = [(field_of(field), column) for field, column in shown.guess.items()]
    rows = [(name, column) for (part, name), column in guessed if part == "score"]
    return rows + [("", "")] * SPARE_SCORE_ROWS


def _page(project: Project, upload: Upload, shown: Preview) -> dict[str, Any]:
    return {
        "project": project,
        "upload": upload,
        "columns": shown.columns[:MAX_COLUMNS_SHOWN],
        "columns_left_out": max(0, len(shown.columns) - MAX_COLUMNS_SHOWN),
        "rows": [[cell_text(cell) for cell in row[:MAX_COLUMNS_SHOWN]] for row in shown.rows],
        "guess": shown.guess,
        "score_rows": _score_rows(shown),
    }


def _with_choices(options: ImportOptions, shown: Preview) -> ImportOptions:
    mapping = {field: column for field in USUAL_NAMES if (column := text_of(f"map-{field}"))}
    deterministic, scales, judges, versions = [], {}, {}, {}
    for number in range(len(_score_rows(shown))):
        column = text_of(f"column-{number}")
        if not column:
            continue
        name = text_of(f"criterion-{number}") or column
        if f"score.{name}" in mapping:
            raise Refusal(f"Two scores are named '{name}'.")
        mapping[f"score.{name}"] = column
        if f"deterministic-{number}" in request.form:
            deterministic.append(name)
        if judge := text_of(f"judge-{number}"):
            judges[name] = judge
        if version := text_of(f"version-{number}"):
            versions[name] = version
        if scale := text_of(f"scale-{number}"):
            try:
                scales[name] = parse_scale(scale)
            except ValueError as error:
                raise Refusal(f"The scale of '{name}': {error}.") from error
    # A column that is named like a field would be read as one, even though it was deselected.
    for column in shown.columns[:MAX_COLUMNS_SHOWN]:
        if field_of(column)[0] in (*USUAL_NAMES, "score") and column not in mapping.values():
            mapping[f"metadata.{column}"] = column
    return replace(
        options,
        mapping=mapping,
        deterministic=deterministic,
        scales=scales,
        judges=judges,
        judge_versions=versions,
    )
