"""Which fields and values a suite's metadata has, and the segments that a rule names."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import chain
from typing import Any

from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.files.cells import name_key
from secondread.app.models.workspace_settings import read_setting
from secondread.app.results.evidence.run_summaries import of_finished_runs
from secondread.app.results.policy.schema import Rule, Written
from secondread.app.runs import segments
from secondread.app.runs.segments import ByValue, Fields, Segment, as_text, value_key
from secondread.app.runs.stand_ins import is_stand_in, value_stand_in
from secondread.app.runs.suite import Suite
from secondread.app.wording import counted, examples

MOST_VALUES = 100


@dataclass(frozen=True)
class FieldValue:
    # None for the cases without the field.
    value: str | None
    cases: int
    # As many as the cases, unless the suite is grouped.
    groups: int


def fields_of(session: Session, suite: Suite) -> dict[str, int]:
    """Each field's number of values. One with more than MOST_VALUES is given one more than that."""

    def count() -> dict[str, int]:
        return _count_values(segments.all_metadata(session, suite))

    return dict(_once(session, suite, "fields", count))


def _count_values(metadata: Mapping[str, Fields]) -> dict[str, int]:
    spelt: dict[str, str] = {}
    seen: dict[str, set[str]] = defaultdict(set)
    for fields in metadata.values():
        for name, value in fields.items():
            texts = seen[name]
            # Ten spellings of each value are enough, and spare the rest of a field of ids.
            if len(texts) <= 10 * MOST_VALUES and not (type(value) is str and value in texts):
                texts.update(map(as_text, value if isinstance(value, list) else [value]))
    values: dict[str, set[str | None]] = defaultdict(set)
    for name, texts in seen.items():
        values[spelt.setdefault(name_key(name), name)].update(map(value_key, texts - {""}))
    return {name: min(len(own), MOST_VALUES + 1) for name, own in values.items() if own}


def spelling_of(session: Session, suite: Suite, field: str) -> str:
    """As the run writes it, which is how its pages filter."""
    return segments.spelling(tuple(fields_of(session, suite)), field)


def values_of(
    session: Session, suite: Suite, field: str, within: Segment | None = None
) -> list[FieldValue]:
    """The commonest first. A Refusal says that no case has the field, or that it has too many."""

    def count() -> Any:
        by_value = _cases_by_value(session, suite, field)
        if within:
            inside = segments.members(session, suite, within)
            by_value = {value: cut for value, keys in by_value.items() if (cut := keys & inside)}
        if (distinct := len(by_value.keys() - {None})) > MOST_VALUES:
            return distinct
        found = [
            FieldValue(value, len(keys), _group_count(session, suite, keys))
            for value, keys in by_value.items()
        ]
        return list(map(astuple, sorted(found, key=lambda one: (-one.cases, one.value or ""))))

    found = _once(session, suite, ("values", field, within), count)
    if isinstance(found, int):
        raise _too_many(field, found)
    return [FieldValue(*row) for row in found]


def segment_where(
    session: Session, suite: Suite, where: Mapping[str, Sequence[Written]]
) -> tuple[Segment, list[str]]:
    """The segment that a rule's `where` means here, and those of its values that no case has."""

    def resolve() -> Any:
        secret = read_setting(session, "secret_key")
        conditions = {}
        absent = []
        for field, written in where.items():
            by_value = _cases_by_value(session, suite, field)
            meant, lacking = _values_meant(field, written, by_value, secret)
            conditions[spelling_of(session, suite, field)] = meant
            absent += [f"{field} is {value}" for value in lacking]
        segment = Segment.of(conditions)
        if not segments.members(session, suite, segment):
            raise _nobody_in(segment)
        return [list(conditions.items()), absent]

    conditions, absent = _once(session, suite, ("where", where), resolve)
    return Segment.of(dict(conditions)), absent


def check_segments(rule: Rule, metadata: Mapping[str, Fields]) -> None:
    """Refuse a rule that no run of these cases could be decided on, before there is one."""
    conditions = {}
    for field, written in (rule.where or {}).items():
        by_value = _with_a_value(segments.sorted_by_value(metadata, field), metadata, field)
        # Only the workspace knows what a stand-in is for.
        if not any(is_stand_in(as_text(one)) for one in written):
            conditions[field], _ = _values_meant(field, written, by_value)
    segment = Segment.of(conditions)
    inside = {key: fields for key, fields in metadata.items() if segment.holds(fields)}
    if conditions and not inside:
        raise _nobody_in(segment)
    if rule.each:
        _with_a_value(segments.sorted_by_value(metadata, rule.each), metadata, rule.each)
        distinct = len(segments.sorted_by_value(inside, rule.each).keys() - {None})
        if distinct > MOST_VALUES:
            raise _too_many(rule.each, distinct)


def _too_many(field: str, values: int) -> Refusal:
    return Refusal(
        f"'{field}' has {counted(values, 'value')}, and a suite can be split by at most "
        f"{MOST_VALUES}. Choose a coarser field, or name the values that matter with `where`."
    )


def _nobody_in(segment: Segment) -> Refusal:
    return Refusal(f"there is no case in which {segment.name}")


def _values_meant(
    field: str, written: Sequence[Written], by_value: ByValue, secret: str = ""
) -> tuple[list[str], list[str]]:
    """Those that some case has, as the cases spell them, and the others."""
    had = [value for value in by_value if value]
    meant = [_meant(field, one, had) + _erased_twins(secret, one, had) for one in written]
    lacking = [as_text(one) for one, found in zip(written, meant, strict=True) if not found]
    if not any(meant):
        raise Refusal(f"no case's {field} is {' or '.join(lacking)} (known: {examples(had)})")
    return list(dict.fromkeys(chain(*meant))), lacking


def _meant(field: str, written: Written, had: Sequence[str]) -> list[str]:
    """YAML reads 1.10 as 1.1 and 007 as 7, so a number stands for any spelling of it."""
    if isinstance(written, str | bool):
        return [one for one in had if value_key(one) == value_key(as_text(written))]
    equal = [one for one in had if _as_number(one) == written]
    if len(equal) > 1:
        raise Refusal(f"{field}: {written} could be {' or '.join(equal)}. Put it in quotes")
    return equal


def _erased_twins(secret: str, written: Written, had: Sequence[str]) -> list[str]:
    """A value and its stand-in are one, whichever of them the policy has and the cases have."""
    text = as_text(written)
    others = had if is_stand_in(text) else filter(is_stand_in, had)
    own = value_stand_in(secret, text)
    return [one for one in others if value_stand_in(secret, one) == own]


def _as_number(text: str) -> float | None:
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return None


def _cases_by_value(session: Session, suite: Suite, field: str) -> ByValue:
    by_value = segments.cases_by_value(session, suite, field)
    return _with_a_value(by_value, segments.all_metadata(session, suite), field)


def _with_a_value(by_value: ByValue, metadata: Mapping[str, Fields], field: str) -> ByValue:
    if not any(by_value):
        known = examples(list(_count_values(metadata))) or "none"
        raise Refusal(f"no case has a value for '{field}' (fields of the metadata: {known})")
    return by_value


def _group_count(session: Session, suite: Suite, keys: set[str]) -> int:
    return len(segments.groups_within(session, suite, keys) if suite.is_grouped else keys)


def _once(session: Session, suite: Suite, what: object, compute: Any) -> Any:
    bare = Suite(suite.run, suite.baseline)
    return of_finished_runs(session, "metadata", [bare], compute, detail=what)
