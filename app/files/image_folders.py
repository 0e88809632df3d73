"""Where the images that a run file names are looked for. No path leads out of it."""

import posixpath
import stat
import unicodedata
from pathlib import Path
from typing import Protocol

from secondread.app.files import sources
from secondread.app.files.images import MAX_IMAGE_BYTES, BadImage


class NoSuchImage(BadImage):
    pass


class OutsideFolder(BadImage):
    def __init__(self) -> None:
        super().__init__("is outside the run file's folder")


class Folder(Protocol):
    def read(self, path: str) -> bytes:
        """At most a byte more than an image may have. Raises BadImage."""


class NoFolder:
    """For a run file that came alone."""

    def read(self, path: str) -> bytes:
        if _leads_out(member_name(path)):
            raise OutsideFolder
        raise NoSuchImage("did not come with the run file (put both in one ZIP)")


class DiskFolder:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def read(self, path: str) -> bytes:
        try:
            # Resolving follows links, so one that leads out is caught too.
            file = (self._root / path.replace("\\", "/")).resolve()
            if not file.is_relative_to(self._root):
                raise OutsideFolder
            if not file.is_file():
                raise NoSuchImage("is not in the run file's folder")
            with file.open("rb") as stream:
                return stream.read(min(file.stat().st_size, MAX_IMAGE_BYTES + 1))
        # Before Python 3.13, a loop of links is a RuntimeError.
        except (OSError, RuntimeError) as error:
            cause = getattr(error, "strerror", None) or "its links form a loop"
            raise NoSuchImage(f"cannot be read ({cause})") from error


class ZipFolder:
    def __init__(self, archive: sources.Archive, filename: str, root: str) -> None:
        self._archive = archive
        self._filename = filename
        self._root = root
        self._members = {member_name(one.filename): one for one in archive.infolist()}

    def read(self, path: str) -> bytes:
        name = member_name(path)
        if _leads_out(name):
            raise OutsideFolder
        member = self._members.get(posixpath.join(self._root, name))
        if member is None:
            raise OutsideFolder if path.startswith("/") else NoSuchImage("is not in the ZIP")
        if stat.S_ISLNK(member.external_attr >> 16):
            raise BadImage("is a link, and the ZIP must hold the file itself")
        with sources.archive_faults(self._filename), self._archive.open(member) as stream:
            return stream.read(MAX_IMAGE_BYTES + 1)


def member_name(path: str) -> str:
    """A path as a ZIP has it, whichever system wrote it."""
    return unicodedata.normalize("NFC", posixpath.normpath(path.replace("\\", "/"))).lstrip("/")


def _leads_out(name: str) -> bool:
    return name.partition("/")[0] == ".."
