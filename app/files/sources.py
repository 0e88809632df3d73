"""A file's bytes as lines of text or as an archive, within the stated limits."""

import codecs
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from secondread.app.errors import Refusal
from secondread.app.remedies import remedy

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

MAX_FILE_BYTES = 500_000_000
MAX_CASES = 1_000_000
MAX_RECORD_CHARACTERS = 20_000_000
# Each object or list takes some 20 times the memory that its brackets take in the file.
MAX_RECORD_PARTS = 1_000_000
SAMPLE_CHARACTERS = 5_000_000
SMALLEST_SAMPLE = 5
# Real workbooks and logs swell 5 to 50 times. Small archives may swell as they like.
MAX_SWELLING = 300
SMALL_ARCHIVE_BYTES = 5_000_000

Archive = zipfile.ZipFile
Row = TypeVar("Row")

# A byte that the encoding does not have, as `surrogateescape` leaves it.
_UNDECODED = re.compile("[\udc80-\udcff]")


class _BorrowedText(io.TextIOWrapper):
    def close(self) -> None:
        """The stream is the caller's, and is often read twice."""


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as stream:
            yield stream
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from error


def checked_size(stream: BinaryIO, filename: str) -> int:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    if size > MAX_FILE_BYTES:
        raise Refusal(f"{filename} is larger than the limit of 500 MB. Split it into parts.")
    if not size:
        raise Refusal(f"{filename} is empty.")
    return size


def starts_with(stream: BinaryIO, signature: bytes) -> bool:
    stream.seek(0)
    return stream.read(len(signature)) == signature


def is_archive(stream: BinaryIO) -> bool:
    return starts_with(stream, b"PK\x03\x04")


def occurrences(stream: BinaryIO, mark: bytes) -> int:
    stream.seek(0)
    return sum(chunk.count(mark) for chunk in iter(lambda: stream.read(2**20), b""))


def first_few(rows: Iterator[Row], most: int) -> list[Row]:
    """The first rows, by which a file is judged: fewer of them where they are large."""
    taken = []
    size = 0
    for row in rows:
        taken.append(row)
        size += len(str(row))
        if len(taken) == most or (size > SAMPLE_CHARACTERS and len(taken) >= SMALLEST_SAMPLE):
            break
    return taken


def text_pieces(stream: BinaryIO, filename: str, encoding: str | None, size: int) -> Iterator[str]:
    """The file's lines from its start, with those longer than `size` given in pieces."""
    name = encoding or "UTF-8"
    stream.seek(0)
    try:
        codec = "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
        text = _BorrowedText(stream, codec, errors="surrogateescape")
    except (LookupError, ValueError) as error:
        raise Refusal(f"{name!r} is not an encoding. Try utf-8, cp1252 or utf-16.") from error
    how = remedy(command="(--encoding)", page="under Encoding, and choose the file again")
    advice = (
        f"Save it as UTF-8, or give its encoding {how}: Excel on Windows writes cp1252, "
        "and its 'Unicode Text' is utf-16."
    )
    number = 1
    try:
        while piece := text.readline(size):
            # Text files hold no NUL, but UTF-16 read as anything else is full of them.
            if (not piece.isascii() and _UNDECODED.search(piece)) or (
                number == 1 and "\0" in piece
            ):
                raise Refusal(f"{filename}, line {number}: this is not {name} text. {advice}")
            number += piece[-1] == "\n"
            yield piece
    except UnicodeError as error:
        raise Refusal(f"{filename} is not {name} text. {advice}") from error


def text_lines(stream: BinaryIO, filename: str, encoding: str | None) -> Iterator[str]:
    pieces = text_pieces(stream, filename, encoding, MAX_RECORD_CHARACTERS + 1)
    for number, line in enumerate(pieces, 1):
        if len(line) > MAX_RECORD_CHARACTERS:
            raise Refusal(f"{filename}, line {number} is over the limit of 20 million characters.")
        yield line


@contextmanager
def archive_faults(filename: str) -> Iterator[None]:
    try:
        yield
    # zipfile raises RuntimeError for a password, and OSError for some kinds of damage.
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError, OSError) as error:
        raise damaged(filename) from error


def too_many_cases(filename: str) -> Refusal:
    return Refusal(f"{filename} is over the limit of a million cases. Split it into parts.")


def damaged(filename: str) -> Refusal:
    return Refusal(f"{filename} is damaged, cut short or locked with a password. Save it again.")


def open_archive(stream: BinaryIO, filename: str) -> Archive:
    """Declared sizes can be trusted here: zipfile never gives more than a member declares."""
    size = checked_size(stream, filename)
    with archive_faults(filename):
        archive = Archive(stream)
    members = archive.infolist()
    unzipped = sum(member.file_size for member in members)
    if unzipped > MAX_FILE_BYTES:
        raise Refusal(f"{filename} is larger than the limit of 500 MB once unzipped.")
    # Counted by member too, or a picture beside a bomb would hide it.
    swollen = sum(
        one.file_size for one in members if one.file_size > one.compress_size * MAX_SWELLING
    )
    if swollen > SMALL_ARCHIVE_BYTES or unzipped > max(SMALL_ARCHIVE_BYTES, size * MAX_SWELLING):
        raise Refusal(f"{filename} unzips to over {MAX_SWELLING} times its size, the limit.")
    # zipfile unpacks bzip2 and LZMA with no bound on memory, and no workbook or log uses them.
    if any(member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) for member in members):
        raise Refusal(f"{filename} is compressed with bzip2 or LZMA. Save it again.")
    return archive
