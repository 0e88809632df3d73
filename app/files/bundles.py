"""A ZIP of a run file and the images that it names."""

import posixpath
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple

from secondread.app.errors import Refusal
from secondread.app.files import exports, sources
from secondread.app.files.case_images import ImageTaker, has_images, how_to_skip_images
from secondread.app.files.image_folders import DiskFolder, Folder, ZipFolder, member_name
from secondread.app.files.image_references import may_hold_images
from secondread.app.files.import_options import ImportOptions
from secondread.app.files.rows import listing
from secondread.app.files.runs import read_runs

_RUN_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".eval")


class RunFile(NamedTuple):
    stream: BinaryIO
    filename: str
    folder: Folder | None = None


@contextmanager
def unpacked(file: RunFile) -> Iterator[RunFile]:
    """The run file in a ZIP. Any other file is given back as it is."""
    if not _is_bundle(file):
        yield file
        return
    archive = sources.open_archive(file.stream, file.filename)
    name = _run_file_in(archive, file.filename)
    root, filename = posixpath.split(member_name(name))
    with TemporaryFile() as stream:
        with sources.archive_faults(file.filename), archive.open(name) as member:
            shutil.copyfileobj(member, stream)
        yield RunFile(stream, filename, ZipFolder(archive, file.filename, root))


@contextmanager
def packed(file: RunFile, options: ImportOptions) -> Iterator[RunFile]:
    """A ZIP to send to a server, or the file itself if it names no image in its folder."""
    if not file.folder or options.images_as_text or _is_zip(file) or _is_plain(file, options):
        yield file
        return
    with TemporaryFile() as stream:
        with sources.Archive(stream, "w") as archive:
            packer = _Packer(file.folder, archive)
            taker = ImageTaker(packer)
            for run in read_runs(file.stream, file.filename, options):
                for case in filter(has_images, run.cases):
                    taker.take(case)
                    _refuse_too_large(stream, file.filename)
            taker.raise_if_any(file.filename, how_to_skip_images())
            if packer.names:
                file.stream.seek(0)
                with archive.open(file.filename, "w") as member:
                    shutil.copyfileobj(file.stream, member)
        yield RunFile(stream, f"{file.filename}.zip") if packer.names else file


def folder_of(path: Path) -> Folder | None:
    """None for a pipe."""
    return DiskFolder(path.parent) if path.is_file() else None


class _Packer:
    """A folder that adds each file that is read from it to a ZIP."""

    def __init__(self, folder: Folder, archive: sources.Archive) -> None:
        self._folder = folder
        self._archive = archive
        self.names: set[str] = set()

    def read(self, path: str) -> bytes:
        content = self._folder.read(path)
        if (name := member_name(path)) not in self.names:
            self.names.add(name)
            self._archive.writestr(name, content)
        return content


def _is_zip(file: RunFile) -> bool:
    return file.filename.lower().endswith(".zip") and sources.is_archive(file.stream)


def _is_bundle(file: RunFile) -> bool:
    return _is_zip(file) and not exports.tool_of_archive(file.stream, file.filename)


def _is_plain(file: RunFile, options: ImportOptions) -> bool:
    """Whether its bytes alone show that it names no image."""
    if options.encoding or sources.is_archive(file.stream):
        return False
    # A JSON array can be one line of any length, and a name can straddle two pieces of it.
    longest = sources.MAX_RECORD_CHARACTERS
    pieces = sources.text_pieces(file.stream, file.filename, None, longest)
    return not any(len(piece) == longest or may_hold_images(piece) for piece in pieces)


def _refuse_too_large(bundle: BinaryIO, filename: str) -> None:
    if bundle.tell() > sources.MAX_FILE_BYTES:
        raise Refusal(
            f"{filename} and its images are over the limit of 500 MB for an upload. "
            "Import them on the server's own machine."
        )


def _run_file_in(archive: sources.Archive, filename: str) -> str:
    """The one nearest the top, apart from the hidden files that macOS adds."""
    depths = {
        name: member_name(name).count("/")
        for name in archive.namelist()
        if name.lower().endswith(_RUN_SUFFIXES) and not posixpath.basename(name).startswith(".")
    }
    if not depths:
        raise Refusal(f"{filename} holds no run file: JSONL, JSON, CSV, TSV or XLSX.")
    top = min(depths.values())
    names = [name for name, depth in depths.items() if depth == top]
    if len(names) > 1:
        raise Refusal(f"{filename} must hold one run file, and it has {listing(names)}.")
    return names[0]
