"""Searching a workspace for what should be gone, without the product's own search."""

import subprocess
import zipfile
from io import BytesIO

from sqlalchemy import inspect


def _unpacked(content):
    yield content
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(BytesIO(content)) as archive:
            yield from map(archive.read, archive.namelist())


def traces_of(word, workspace):
    """The tables and files that hold an ASCII word, in any letter case."""
    forms = [word.lower().encode(encoding) for encoding in ("ascii", "utf-16-le")]

    def holds(content):
        return any(form in part.lower() for part in _unpacked(content) for form in forms)

    found = set()
    with workspace.engine.connect() as connection:
        for table in inspect(connection).get_table_names():
            for row in connection.exec_driver_sql(f'SELECT * FROM "{table}"').all():
                if any(holds(one if isinstance(one, bytes) else str(one).encode()) for one in row):
                    found.add(table)
    home = workspace.config.home
    files = (path for path in home.rglob("*") if path.is_file())
    return found | {str(path.relative_to(home)) for path in files if holds(_read(path))}


def _read(path):
    """In another process: closing the database's file here would drop this one's locks on it."""
    return subprocess.run(["cat", path], capture_output=True, check=True).stdout
