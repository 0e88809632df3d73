"""`queue export`."""

from pathlib import Path

import click

from secondread.app.cli.context import any_queue, local_session
from secondread.app.cli.options import queue_argument
from secondread.app.cli.output import say
from secondread.app.cli.output_files import output_option, whole_file
from secondread.app.files.table_writer import format_of
from secondread.app.results.exports import EXPORTS, write_export


@click.command()
@queue_argument
@click.option(
    "--what",
    type=click.Choice(list(EXPORTS)),
    default="labels",
    show_default=True,
    help="Every label, the labels that count, or each case's final value.",
)
@click.option("--content", is_flag=True, help="Add each case's input, answer and the rest.")
@output_option
def export(queue_id: int, what: str, content: bool, output: Path) -> None:
    """Write a queue's labels or final values as CSV, XLSX or JSONL."""
    file_format = format_of(output.name)
    with local_session() as session, whole_file(output) as stream:
        queue = any_queue(session, queue_id)
        write_export(session, queue, what, file_format, stream, content=content)
    say(f"Wrote {output}.")
