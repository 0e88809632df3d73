"""What a case's own fields say of its group. `app.runs.groups` makes groups of that."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256
from typing import Any

import orjson

from secondread.app.errors import Refusal
from secondread.app.files.cells import name_key, quoted
from secondread.app.files.records import CaseRecord
from secondread.app.files.run_columns import CONVERSATION_FIELDS, GROUPING_FIELDS, value_at

# What `--group` takes to turn grouping off.
NO_GROUPS = "none"
_OWN_FIELDS = ("id", "input", "expected")


def group_option(written: str | None) -> str | None:
    """A field's name, NO_GROUPS, or None for the usual rule."""
    option = (written or "").strip()
    if not option.isprintable():
        raise Refusal(f"{quoted(option)} is not the name of a field to group by.")
    return NO_GROUPS if option.casefold() == NO_GROUPS else option or None


def group_hints(record: CaseRecord, option: str | None) -> tuple[str | None, str | None]:
    """The case's group name and its conversation."""
    if option is None and not _spellings(tuple(record.metadata), GROUPING_FIELDS):
        return record.group, None
    return _group_name(record, option), _conversation(record)


def _group_name(record: CaseRecord, option: str | None) -> str | None:
    """The group that the user or the file gave the case."""
    if option is None:
        return record.group or _first_of(record.metadata, ("group",))[1]
    if option == NO_GROUPS:
        return None
    if name_key(option) in _OWN_FIELDS:
        return _text(getattr(record, name_key(option)))
    if name_key(option) == "context" and record.context:
        return sha256(orjson.dumps(record.context)).hexdigest()
    field = option.removeprefix("metadata.")
    found = _first_of(record.metadata, (field,))[1] or _text(value_at(record.metadata, field))
    return found or (record.group if name_key(field) == "group" else None)


def _conversation(record: CaseRecord) -> str | None:
    """Such as "session_id=81"."""
    field, value = _first_of(record.metadata, CONVERSATION_FIELDS)
    return value and f"{field}={value}"


def check_group_field(cases: Iterable[CaseRecord], option: str | None) -> None:
    if option not in (None, NO_GROUPS) and not any(_group_name(case, option) for case in cases):
        raise unknown_group_field(str(option))


def unknown_group_field(option: str) -> Refusal:
    return Refusal(
        f"No case has a value for {quoted(option)}, so the cases cannot be grouped by it. "
        f"Name a column or a key of the metadata, or '{NO_GROUPS}'."
    )


def _first_of(metadata: dict[str, Any], fields: tuple[str, ...]) -> tuple[str, str | None]:
    for field, key in _spellings(tuple(metadata), fields):
        if value := _text(metadata[key]):
            return field, value
    return "", None


@lru_cache(maxsize=256)
def _spellings(keys: tuple[str, ...], fields: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each field with the key that spells it, as "Session ID" does session_id."""
    return [(field, key) for field in fields for key in keys if name_key(key) == name_key(field)]


def _text(value: Any) -> str | None:
    """The same for 7, 7.0 and "7", which one file has when saved by different tools."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    written = orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    return None if written == "null" else written
