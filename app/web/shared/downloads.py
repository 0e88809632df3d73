"""Sending a file that a view writes."""

from collections.abc import Callable
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import BinaryIO

from flask import Response, send_file

from secondread.app.files.table_writer import MEDIA_TYPES


def download(filename: str, write: Callable[[BinaryIO], object]) -> Response:
    """Written to disk first, so that a failure is an error page and never half a file."""
    with ExitStack() as cleanup:
        stream = cleanup.enter_context(TemporaryFile())
        write(stream)
        size = stream.tell()
        stream.seek(0)
        response = send_file(stream, as_attachment=True, download_name=filename)
        cleanup.pop_all()
    suffix = filename.rpartition(".")[2].lower()
    response.content_type = MEDIA_TYPES.get(suffix, "application/octet-stream")
    response.content_length = size
    response.headers["Cache-Control"] = "no-store"
    return response
