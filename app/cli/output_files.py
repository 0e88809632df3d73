"""The file that a command writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

import click

from secondread.app.errors import Refusal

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
