"""Ids for cases that a file names by several columns, or does not name."""

from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

import orjson

from secondread.app.files.cells import name_key


def id_columns(written: str, columns: Sequence[str]) -> list[str]:
    """The columns that 'doc' or 'doc+system' names, as the file spells them. Empty if any lacks."""
    if written in columns:
        return [written]
    by_key = {name_key(column): column for column in columns}
    keys = [name_key(written)]
    if keys[0] not in by_key:
        keys = [name_key(part) for part in written.split("+")]
    return [by_key[key] for key in keys] if all(key in by_key for key in keys) else []


def joined_id(parts: Iterable[str]) -> str:
    """One id from several cells. Empty if they all are."""
    # Without the escapes, a/b with c would be the same case as a with b/c.
    escaped = [part.replace("\\", "\\\\").replace("/", "\\/") for part in parts]
    return "/".join(escaped) if any(escaped) else ""


class InputIds:
    """Makes ids from inputs, so that a case has the same id in every run, in any order."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()
        self._repeats = 0

    @property
    def note(self) -> str:
        note = "Ids were made from the inputs, so they are the same in every run."
        if self._repeats:
            note += f" Repeats of an input ({self._repeats:,}) are numbered in the file's order."
        return note

    def make(self, case_input: Any) -> str:
        try:
            canonical = orjson.dumps(case_input, option=orjson.OPT_SORT_KEYS)
        except TypeError:
            # Such an input cannot be stored, which the case's checks will say.
            canonical = b""
        made = "case-" + blake2b(canonical.replace(rb"\r\n", rb"\n"), digest_size=6).hexdigest()
        self._uses[made] += 1
        if self._uses[made] == 1:
            return made
        self._repeats += 1
        return f"{made}-{self._uses[made]}"
