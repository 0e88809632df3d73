"""Whether a file holds a text, however it is packed or encoded."""

import email
import email.policy
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from sqlalchemy import Connection, inspect, text

from secondread.app.backups.archive import read_backup
from secondread.app.errors import Refusal
from secondread.app.removal.wanted_text import WantedText

_BLOCK = 2**22
# Longer than the longest text in its longest spelling, so that none is cut between two blocks.
_OVERLAP = 2**16
# A sheet's encoding is not stored, and whoever uploaded it may have named any of these.
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "cp932", "gb18030")
_ZIP = b"PK\x03\x04"
_TAG = re.compile(r"<[^<>]*>")


def stream_holds(stream: IO[bytes], wanted: WantedText) -> bool:
    """A workbook is a ZIP file, so this looks inside those."""
    if stream.read(len(_ZIP)) == _ZIP:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(stream) as archive:
            for member in archive.infolist():
                with archive.open(member) as unpacked:
                    if wanted.is_in(member.filename) or stream_holds(unpacked, wanted):
                        return True
            return False
    stream.seek(0)
    tail = b""
    while block := stream.read(_BLOCK):
        if any(map(wanted.is_in, _readings(tail + block))):
            return True
        tail = block[-_OVERLAP:]
    return False


def file_holds(path: Path, wanted: WantedText) -> bool:
    with path.open("rb") as stream:
        if path.suffix != ".eml":
            return stream_holds(stream, wanted)
        letter = email.message_from_binary_file(stream, policy=email.policy.default)
    bodies = [part.get_content() for part in letter.walk() if not part.is_multipart()]
    return wanted.is_within([*map(str, letter.values()), *map(str, bodies)])


def backup_holds(path: Path, wanted: WantedText) -> bool:
    try:
        with read_backup(path, path.parent) as rows:
            return _rows_hold(rows, wanted)
    except Refusal:
        # A database that was moved or set aside is not packed as a backup is.
        return file_holds(path, wanted)


def _rows_hold(rows: Connection, wanted: WantedText) -> bool:
    for table in inspect(rows).get_table_names():
        quoted = rows.dialect.identifier_preparer.quote(table)
        with rows.exec_driver_sql(f"SELECT * FROM {quoted}") as found:
            for row in found:
                if wanted.is_in("\0".join(cell for cell in row if isinstance(cell, str))):
                    return True
    in_order = text("SELECT upload_id, content FROM upload_chunks ORDER BY upload_id, number")
    with rows.execute(in_order) as chunks:
        for _, of_upload in groupby(chunks, lambda chunk: chunk.upload_id):
            with TemporaryFile() as stream:
                stream.writelines(chunk.content for chunk in of_upload)
                stream.seek(0)
                if stream_holds(stream, wanted):
                    return True
    return False


def _readings(content: bytes) -> Iterator[str]:
    plain = content.isascii() and b"\0" not in content
    for encoding in _ENCODINGS[:1] if plain else _ENCODINGS:
        yield content.decode(encoding, errors="replace")
    # A cell of a workbook is split wherever its formatting changes.
    if b"</" in content:
        yield _TAG.sub("", content.decode(errors="replace"))
