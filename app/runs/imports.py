"""A file into stored runs. The command, the upload page and the API all come through here."""

from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple

from sqlalchemy.orm import Session

from secondread.app.files.bundles import RunFile, unpacked
from secondread.app.files.cells import name_key
from secondread.app.files.image_folders import Folder
from secondread.app.files.runs import ImportOptions, read_runs
from secondread.app.models import Account, Project, Run, RunState
from secondread.app.names import clean_name
from secondread.app.remedies import on_a_page
from secondread.app.runs.description import describe_run
from secondread.app.runs.group_fields import group_option
from secondread.app.runs.groups import describe_groups
from secondread.app.runs.store import store_runs
from secondread.app.wording import counted

MAX_FILENAME_LENGTH = 200
_NO_SCORES = "It has no scores, but people can label it."
_SCORE_COLUMNS = "A column of scores is named or mapped to score.NAME."


class ImportedRun(NamedTuple):
    run: Run
    # What the reader left out, made up or chose.
    notes: list[str]
    from_tool: bool = False


def import_runs(
    session: Session,
    project: Project,
    name: str,
    stream: BinaryIO,
    filename: str,
    options: ImportOptions,
    by: Account | None = None,
    folder: Folder | None = None,
) -> list[ImportedRun]:
    """Commits. A file that holds several runs is stored as NAME-variant each, or not at all.

    The images that it names are read from `folder`, or from the ZIP that it is in.
    """
    name = clean_name(name, "run", in_address=True)
    with unpacked(RunFile(stream, plain_filename(filename), folder)) as file:
        filename = plain_filename(file.filename)
        named = [
            (f"{name}-{record.variant}" if record.variant else name, record)
            for record in read_runs(file.stream, filename, options)
        ]
        runs = store_runs(
            session,
            project,
            named,
            source=filename,
            by=by,
            group=_group_field(options),
            folder=file.folder,
            images_as_text=options.images_as_text,
        )
    return [
        ImportedRun(run, record.notes, record.from_tool)
        for run, (_, record) in zip(runs, named, strict=True)
    ]


def _group_field(options: ImportOptions) -> str | None:
    """A column that was mapped to one of our fields goes by that field's name from then on."""
    option = group_option(options.group)
    ours = {name_key(column): field for field, column in options.mapping.items()}
    return option and ours.get(name_key(option), option)


def plain_filename(filename: str) -> str:
    printable = "".join(filter(str.isprintable, PurePath(filename).name))
    return printable[-MAX_FILENAME_LENGTH:] or "file"


def describe_import(imported: list[ImportedRun], hidden: bool = False) -> dict[str, Any]:
    described = [
        {**describe_run(one.run, hidden=hidden), "summary": import_summary(one)} for one in imported
    ]
    return {"runs": described}


def import_summary(imported: ImportedRun) -> str:
    """Say what was imported.

    It gives no score, so that it can be shown to someone who is reviewing blind.
    """
    run = imported.run
    errors = f", {run.error_count:,} with an error" if run.error_count else ""
    sentences = [f"Imported {run.name}: {counted(run.case_count, 'case')}{errors}."]
    if grouping := describe_groups(run):
        sentences.append(grouping)
    if run.state != RunState.COMPLETE:
        sentences.append(f"The run is {run.state}, so no rule can be decided on it.")
    if run.answered_count and not run.criteria:
        sentences.append(_NO_SCORES)
        if not (imported.from_tool or on_a_page.get()):
            sentences.append(_SCORE_COLUMNS)
    for criterion in run.criteria:
        if not criterion.bounds:
            sentences.append(f"{criterion.name} has no scale, and needs one to be gated.")
    return " ".join([*sentences, *imported.notes])
