"""`queue export`, and writing a command's file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

import click

from secondread.app.cli.context import any_queue, local_session
from secondread.app.cli.options import queue_argument
from secondread.app.cli.output import say
from secondread.app.errors import Refusal
from secondread.app.files.table_writer import format_of
from secondread.app.results.exports import EXPORTS, write_export

output_option = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Its ending gives the format.",
)


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """The file appears, or replaces an older one, only once all of it is written."""
    partial = path.with_name(f".{token_hex(6)}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(path)
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        if partial.exists():
            partial.unlink()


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
