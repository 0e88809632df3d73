"""`queue sheet` and `queue upload`, for a queue that a vendor labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

import click

from secondread.app.cli.context import acting_admin, any_queue, local_session
from secondread.app.cli.options import queue_argument
from secondread.app.cli.output import say, warn
from secondread.app.cli.output_files import output_option, whole_file
from secondread.app.errors import Refusal
from secondread.app.files.cells import name_key
from secondread.app.files.sources import opened
from secondread.app.queues.stops import stop_sentence
from secondread.app.results.steps.progress import keep_up
from secondread.app.review.sheets.incoming import Sheet, open_sheet
from secondread.app.review.sheets.outgoing import check_format, write_vendor_sheet
from secondread.app.review.sheets.revisions import AlreadyStored
from secondread.app.review.sheets.vendor_uploads import check_returned, keep_and_record
from secondread.app.wording import counted

file_argument = click.argument("file", type=click.Path(path_type=Path))
encoding_option = click.option("--encoding", help="Of a CSV that is not UTF-8, such as cp1252.")
skip_stored_option = click.option(
    "--skip-stored", is_flag=True, help="Leave out the rows that are already stored."
)


@contextmanager
def offering_new_rows() -> Iterator[None]:
    try:
        yield
    except AlreadyStored as stored:
        raise stored.offering("repeat this with --skip-stored") from None


def say_revisions(returned: Sheet) -> None:
    for one in returned.revisions:
        say(f"  row {one.row}: {one.annotator} on case {one.case_id}: {one.before} → {one.after}")


def sheet_format(path: Path) -> str:
    file_format = path.suffix.lower().removeprefix(".")
    check_format(file_format)
    return file_format


@contextmanager
def new_sheet(path: Path) -> Iterator[BinaryIO]:
    """Repeating a command must not wipe out an afternoon's labels, so those are moved aside."""
    with whole_file(path) as stream:
        yield stream
        if path.is_file() and path.stat().st_size and _may_hold_labels(path):
            others = (path.with_stem(f"{path.stem}.{number}") for number in count(1))
            aside = path.rename(next(other for other in others if not other.exists()))
            warn(f"Note: {path} may hold labels, so it was kept as {aside}.")


def _may_hold_labels(path: Path) -> bool:
    try:
        with opened(path) as stream:
            table = open_sheet(stream, path.name, None)
            columns = [name for name in table.columns if name_key(name).startswith("value")]
            return any(row[column] for row in table.rows for column in columns)
    except Refusal:
        return True


@click.command()
@queue_argument
@output_option
@click.option("--annotator", metavar="NAME", help="Only this annotator's rows.")
def sheet(queue_id: int, output: Path, annotator: str | None) -> None:
    """Write a vendor's sheet, as XLSX or CSV, with the rows that have not come back yet."""
    file_format = sheet_format(output)
    with local_session() as session, new_sheet(output) as stream:
        queue = any_queue(session, queue_id)
        keep_up(session, queue)
        rows = write_vendor_sheet(session, queue, file_format, stream, annotator)
    say(f"Wrote {counted(rows, 'row')} to {output}.")
    if stop := stop_sentence(queue):
        say(f"The queue has stopped. {stop}")
    elif not rows and queue.wanted:
        say(f"The labels still due are not for these annotators. See /queues/{queue_id}/sheets.")
    elif not rows:
        say("No label is due.")


@click.command()
@queue_argument
@file_argument
@click.option("--as", "actor", required=True, metavar="USER", help="The admin who uploads it.")
@click.option("--annotator", metavar="NAME", help="Who filled in the rows that name nobody.")
@encoding_option
@skip_stored_option
@click.option("--dry-run", is_flag=True, help="Check the file, and add nothing.")
def upload(
    queue_id: int,
    file: Path,
    actor: str,
    annotator: str | None,
    encoding: str | None,
    skip_stored: bool,
    dry_run: bool,
) -> None:
    """Add the labels in a vendor's returned FILE: every filled row, or none."""
    with local_session() as session, opened(file) as stream, offering_new_rows():
        admin = acting_admin(session, actor)
        queue = any_queue(session, queue_id)
        returned = check_returned(
            session,
            queue,
            stream,
            file.name,
            annotator=annotator,
            encoding=encoding,
            skip_stored=skip_stored,
        )
        if not dry_run:
            keep_and_record(session, queue, returned, stream, admin)
            keep_up(session, queue)
    verb = "Would add" if dry_run else "Added"
    say(f"{verb} {returned.adds}, skipping {returned.sheet.skipped}.")
    say_revisions(returned.sheet)
    due = returned.batch.still_due if dry_run else queue.labels_due
    say(f"That leaves {counted(due, 'label')} due.")
    if not dry_run and (stop := stop_sentence(queue)):
        say(f"The queue has stopped. {stop}")
    elif due > returned.batch.still_due:
        say(f"The sample grew by a step. For its rows: secondread queue sheet {queue_id} -o FILE")
    if waiting := returned.awaiting_resolver:
        say(f"For a resolver, at /queues/{queue_id}: {counted(waiting, 'case')}.")
