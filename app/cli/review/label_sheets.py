"""`labels export` and `labels import`: a local sample, labelled in a spreadsheet."""

import shlex
from pathlib import Path
from typing import Any

import click

from secondread.app.cli.context import local_session
from secondread.app.cli.output import say
from secondread.app.cli.output_files import output_option
from secondread.app.cli.queues.sheets import (
    encoding_option,
    file_argument,
    new_sheet,
    offering_new_rows,
    say_revisions,
    sheet_format,
    skip_stored_option,
)
from secondread.app.cli.review.request import Request, sample_options, subjects_of
from secondread.app.cli.review.samples import local_sample
from secondread.app.errors import Refusal
from secondread.app.files.sources import opened
from secondread.app.limits import LARGEST_INTEGER
from secondread.app.models import Queue
from secondread.app.names import clean_name
from secondread.app.projects import DEFAULT_PROJECT
from secondread.app.queues.settings import criteria_of, settings_of
from secondread.app.queues.stops import stop_sentence
from secondread.app.results.steps.progress import keep_up
from secondread.app.review.queue_changes import add_reviewer
from secondread.app.review.resolutions import awaiting_by_queue
from secondread.app.review.sheets.columns import how_to_answer
from secondread.app.review.sheets.local import import_labels, write_local_sheet
from secondread.app.wording import counted


@click.group()
def labels() -> None:
    """Label a local sample in a spreadsheet."""


@labels.command()
@sample_options
@output_option
@click.option("--by", metavar="NAME", help="Who will fill it in. Needed with --baseline.")
def export(output: Path, by: str | None, **options: Any) -> None:
    """Write a sheet, as CSV or XLSX, of the unlabelled cases in RUN's local sample.

    The sample is drawn if there is none yet.
    """
    request = Request(**options)
    file_format = sheet_format(output)
    name = clean_name(by, "annotator") if by else None
    if request.baseline and not name:
        raise Refusal("--by: name who will fill it in, because A and B are flipped for each name.")
    with local_session() as session, new_sheet(output) as stream:
        queue = local_sample(session, request, subjects_of(session, request))
        reviewer = add_reviewer(session, queue, name, None) if name else None
        rows = write_local_sheet(
            session, queue, reviewer, file_format, stream, second_opinion=request.second_opinion
        )
    say(f"Wrote {counted(rows, 'row')} to {output}.")
    if rows:
        settings = settings_of(queue)
        for column, question in zip(settings.value_columns, settings.questions, strict=True):
            say(f"In the column “{column}”, give {how_to_answer(question)}.")
        say("Then:")
        say(f"  secondread labels import {shlex.quote(str(output))}{'' if name else ' --by YOU'}")
    elif queue.until_decided:
        say(stop_sentence(queue) or "No label is due from you.")
    else:
        say("Add --more for the sample's next round, or --second-opinion for the same cases again.")


@labels.command("import")
@file_argument
@click.option("--by", metavar="NAME", help="Who filled in the rows whose annotator is blank.")
@click.option(
    "--queue",
    "queue_id",
    metavar="ID",
    type=click.IntRange(1, LARGEST_INTEGER),
    help="The local sample, for a file that has lost its row_id column.",
)
@encoding_option
@skip_stored_option
def import_(
    file: Path, by: str | None, queue_id: int | None, encoding: str | None, skip_stored: bool
) -> None:
    """Record every filled row of a sheet from `labels export`, or none."""
    with local_session() as session, opened(file) as stream, offering_new_rows():
        queue, sheet = import_labels(
            session,
            stream,
            file.name,
            by=by,
            queue_id=queue_id,
            encoding=encoding,
            skip_stored=skip_stored,
        )
        session.commit()
        keep_up(session, queue)
        recorded = len(sheet.filled) - len(sheet.already_stored)
        say(f"Recorded {counted(recorded, 'label')}, skipping {sheet.skipped}.")
        say_revisions(sheet)
        to_go = f"Local sample {queue.id} has {counted(queue.labels_due, 'case')} to go."
        say(stop_sentence(queue) or to_go)
        if splits := awaiting_by_queue(session, [queue])[queue.id]:
            say(f"Labels differ on {counted(splits, 'case')}. To settle that:")
            say(f"  {_command_on(queue, 'review')} --resolve --by YOU")
        elif queue.is_measurement and not queue.labels_due:
            say(f"For the result: {_command_on(queue, 'review')} --by YOU")
        elif queue.until_decided:
            say(f"To label those: {_command_on(queue, 'labels', 'export')} -o FILE")


def _command_on(queue: Queue, *command: str) -> str:
    words = ["secondread", *command, queue.run.name]
    words += [word for name in criteria_of(queue) for word in ("--criterion", name)]
    if queue.baseline:
        words += ["--baseline", queue.baseline.name]
    if queue.question_type and queue.question_type != "verdict":
        words += ["--question", queue.question_type]
    if queue.project.name != DEFAULT_PROJECT:
        words += ["--project", queue.project.name]
    if not queue.is_measurement:
        words.append("--flagged")
    return shlex.join(words)
