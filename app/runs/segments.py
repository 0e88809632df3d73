"""Segments: the cases of a suite whose metadata has certain values."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar, cast

import orjson
from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.files.cells import name_key
from secondread.app.files.run_columns import value_at
from secondread.app.models import Case
from secondread.app.names import folded
from secondread.app.runs.groups import groups_of
from secondread.app.runs.suite import Suite
from secondread.app.wording import examples

T = TypeVar("T")
Fields = Mapping[str, Any]
# The ids of the cases with each value of a field. None is having no value.
ByValue = dict[str | None, set[str]]

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")


@dataclass(frozen=True)
class Segment:
    """A case is in it if, for each field, it has one of the values. None is having no value."""

    conditions: tuple[tuple[str, tuple[str | None, ...]], ...]

    @classmethod
    def of(cls, where: Mapping[str, Iterable[str | None]]) -> "Segment":
        return cls(tuple((field, tuple(values)) for field, values in where.items()))

    def as_json(self) -> dict[str, list[str | None]]:
        return {field: list(values) for field, values in self.conditions}

    @property
    def name(self) -> str:
        """Such as "language is de or nl"."""
        return " and ".join(f"{field} is {_either(values)}" for field, values in self.conditions)

    def holds(self, fields: Fields) -> bool:
        return all(
            any(value_key(one) in wanted for one in values_or_none(fields, field))
            for field, wanted in self._keys
        )

    @cached_property
    def _keys(self) -> list[tuple[str, set[str | None]]]:
        return [(field, set(map(value_key, values))) for field, values in self.conditions]


def _either(values: Sequence[str | None]) -> str:
    words = ["not given" if value is None else value for value in values]
    return " or ".join(words) if len(words) < 3 else f"one of {examples(words)}"


def values_in(fields: Fields, field: str) -> list[str]:
    """A case's values on a field, as text. A list gives several, and a blank none."""
    value = fields.get(spelling(tuple(fields), field))
    if value is None:
        value = value_at(fields, field.removeprefix("metadata."))
    texts = map(as_text, value if isinstance(value, list) else [value])
    return [text for text in texts if text]


def values_or_none(fields: Fields, field: str) -> Sequence[str | None]:
    values: Sequence[str | None] = values_in(fields, field)
    return values or [None]


@lru_cache(maxsize=1024)
def spelling(names: tuple[str, ...], field: str) -> str:
    """The name that a case has for the field, as "User Tier" is for user_tier."""
    alike = (name for name in names if name_key(name) == name_key(field))
    return field if field in names else next(alike, field)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    return "" if value is None else orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


@lru_cache(maxsize=4096)
def value_key(text: str | None) -> str | None:
    """The same for DE and de, TRUE and true, 7.0 and 7. Version 1.10 is not version 1.1."""
    if text is None:
        return None
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else folded(text)


def held(session: Session, key: Hashable, compute: Callable[[], T]) -> T:
    """Something as large as a run, which is read once and kept only as long as the session."""
    kept = session.info.setdefault("held", {})
    if key not in kept:
        kept[key] = compute()
    return cast(T, kept[key])


def uids_of(suite: Suite) -> tuple[str, ...]:
    return tuple(run.uid for run in suite.runs)


def metadata_of(session: Session, suite: Suite, keys: Any = None) -> dict[str, Fields]:
    """By case id, for all cases or those that a query selects.

    Where two runs differ on a field, the candidate's value stands.
    """
    found: dict[str, Fields] = {}
    for run in reversed(suite.runs):
        query = select(Case.key, Case.fields).where(Case.run_id == run.id)
        if keys is not None:
            query = query.where(Case.key.in_(keys))
        for key, fields in session.connection().execute(query):
            found[key] = {**found[key], **fields} if key in found else fields
    return found


def all_metadata(session: Session, suite: Suite) -> dict[str, Fields]:
    return held(session, ("metadata", uids_of(suite)), lambda: metadata_of(session, suite))


def cases_by_value(session: Session, suite: Suite, field: str) -> ByValue:
    key = ("values", uids_of(suite), field)
    return held(session, key, lambda: sorted_by_value(all_metadata(session, suite), field))


def sorted_by_value(metadata: Mapping[str, Fields], field: str) -> ByValue:
    """A value is spelt as it first appears."""
    spelt: dict[str | None, str | None] = {}
    cases: ByValue = defaultdict(set)
    # Working out a value's text is the slow part, so it is done once for each plain value.
    known: dict[tuple[type, object], list[set[str]]] = {}
    for key, fields in metadata.items():
        raw = fields.get(field)
        plain = (type(raw), raw) if isinstance(raw, str | int | float) else None
        if (places := plain and known.get(plain)) is None:
            values = values_or_none(fields, field)
            places = [cases[spelt.setdefault(value_key(one), one)] for one in values]
            if plain:
                known[plain] = places
        for place in places:
            place.add(key)
    return dict(cases)


def members(session: Session, suite: Suite, segment: Segment) -> set[str]:
    """The ids of its cases, answered or not, with any that may have lost the field."""

    def having(field: str, values: Sequence[str | None]) -> set[str]:
        wanted = set(map(value_key, values))
        by_value = cases_by_value(session, suite, field)
        lost = _errors_that_lost(session, suite, by_value.get(None, set()))
        return lost.union(*(by_value[one] for one in by_value if value_key(one) in wanted))

    return set.intersection(*(having(*condition) for condition in segment.conditions))


def _errors_that_lost(session: Session, suite: Suite, lacking: set[str]) -> set[str]:
    """Of the cases that lack a field, those that an error may have cost it.

    They have no answer, and no answered case is like them: in lacking the field, or else in having
    no metadata at all.
    """
    if not lacking or lacking.isdisjoint(answered := _answered(session, suite)):
        return lacking
    metadata = all_metadata(session, suite)
    bare = {key for key in lacking if not metadata[key]}
    return bare if bare.isdisjoint(answered) else set()


def _answered(session: Session, suite: Suite) -> set[str]:
    query = Suite(suite.run, suite.baseline).select(Case.key)
    return held(session, ("answered", uids_of(suite)), lambda: set(session.scalars(query)))


def groups_within(session: Session, suite: Suite, keys: Iterable[str]) -> list[list[str]]:
    """These cases by group. A group that has others too is here with these alone."""
    if not suite.is_grouped:
        return [[key] for key in sorted(keys)]

    def numbered() -> dict[str, int]:
        groups = groups_of(session, suite.runs)
        return {key: number for number, group in enumerate(groups) for key in group}

    number_of = held(session, ("groups", uids_of(suite)), numbered)
    within: dict[int, list[str]] = defaultdict(list)
    for key in sorted(keys):
        within[number_of[key]].append(key)
    return list(within.values())
