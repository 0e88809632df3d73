"""The metadata that an emptied case keeps, so that it stays in the segments that rules read."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.files.cells import name_key
from secondread.app.models import Case, Queue, Run, Sample
from secondread.app.removal.wanted_text import WantedText
from secondread.app.runs.purge import Fields
from secondread.app.runs.segments import as_text
from secondread.app.runs.stand_ins import value_stand_in


def for_deleted_cases(session: Session, run: Run) -> Callable[[Fields], Fields]:
    """Only the fields that a segment's sample was drawn by."""
    named = _sampled_by(session, run)
    return lambda fields: _mapped(
        fields, lambda path, value: value if name_key(path) in named else None
    )


def for_erased_cases(
    session: Session, run: Run, erased: Collection[int], wanted: WantedText, secret: str
) -> Callable[[Fields], Fields]:
    """A value stays if a case that stays has it too, or a sample goes by it. Else, a stand-in."""

    def values_of(*, gone: bool) -> Iterator[tuple[str, str]]:
        rows = select(Case.position, Case.fields).filter_by(run_id=run.id)
        for position, fields in session.execute(rows.execution_options(yield_per=1_000)):
            if (position in erased) == gone:
                yield from _values_in(fields)

    own = set(values_of(gone=True))
    shared = own.intersection(values_of(gone=False)) if own else own
    named = _sampled_by(session, run)

    def kept(path: str, value: Any) -> Any:
        text = as_text(value)
        if not text or wanted.is_in(path):
            return None
        stays = (path, text) in shared or name_key(path) in named
        return value if stays and not wanted.is_in(text) else value_stand_in(secret, text)

    return lambda fields: _mapped(fields, kept)


def _sampled_by(session: Session, run: Run) -> set[str]:
    alike = select(Run.id).where(Run.digest == run.digest)
    on_these_answers = Queue.run_id.in_(alike) | Queue.baseline_id.in_(alike)
    segments = session.scalars(select(Sample.segment).join(Queue).where(on_these_answers))
    return {name_key(field.removeprefix("metadata.")) for one in segments for field in one or ()}


def _values_in(fields: Fields, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _values_in(value, f"{prefix}{name}.")
        else:
            yield from ((prefix + name, as_text(one)) for one in _listed(value))


def _mapped(fields: Fields, change: Callable[[str, Any], Any], prefix: str = "") -> Fields:
    """`change` takes a field's path and one of its values. None drops the value."""
    kept: Fields = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            if inner := _mapped(value, change, f"{prefix}{name}."):
                kept[name] = inner
            continue
        changed = (change(prefix + name, one) for one in _listed(value))
        if values := [one for one in changed if one is not None]:
            kept[name] = values if isinstance(value, list) else values[0]
    return kept


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
