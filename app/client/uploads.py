"""A path, records or a data frame, as the run file that is sent."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import orjson

from secondread.app.errors import Refusal
from secondread.app.files.bundles import RunFile, folder_of
from secondread.app.files.image_folders import DiskFolder

_AS_A_LINE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY


@contextmanager
def run_file(cases: Any) -> Iterator[RunFile]:
    if isinstance(cases, RunFile):
        yield cases
    elif isinstance(cases, str | PathLike):
        path = Path(cases)
        with _opened(path) as stream:
            yield RunFile(stream, path.name, folder_of(path))
    else:
        with TemporaryFile() as stream:
            for number, record in enumerate(_records(cases), 1):
                stream.write(_line(record, number))
            yield RunFile(stream, "records.jsonl", DiskFolder(Path.cwd()))


def _opened(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None


def _records(cases: Any) -> Iterable[Any]:
    """Frames are known by their methods, so that no library of them need be installed."""
    if hasattr(cases, "to_dicts"):
        return list(cases.to_dicts())
    if hasattr(cases, "columns") and hasattr(cases, "reset_index"):
        if not cases.columns.is_unique:
            raise Refusal("Two of the data frame's columns have the same name.")
        # As after set_index("id").
        named = [name for name in cases.index.names if name and name not in cases.columns]
        return list((cases.reset_index(named) if named else cases).to_dict("records"))
    if isinstance(cases, Mapping) or not isinstance(cases, Iterable):
        raise Refusal(f"Give a path, a list of dicts or a data frame, not {type(cases).__name__}.")
    return cases


def _line(record: Any, number: int) -> bytes:
    if not isinstance(record, Mapping):
        raise Refusal(f"Record {number:,} must be a dict, not {type(record).__name__}.")
    try:
        return orjson.dumps(record, _plain, _AS_A_LINE)
    except orjson.JSONEncodeError as error:
        cause = error.__cause__ or error
        raise Refusal(f"Record {number:,} cannot be written as JSON: {cause}.") from None


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, PathLike):
        return str(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a value of type {type(value).__name__}")
