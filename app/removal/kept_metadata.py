"""The metadata that an emptied case keeps, so that it stays in the segments that rules read."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.files.cells import name_key
from secondread.app.models import Case, Queue, Run, Sample
from secondread.app.names import folded
from secondread.app.removal.wanted_text import WantedText, stand_in, with_texts_changed
from secondread.app.runs.purge import Fields

# A field's path, and one of its values.
Leaf = tuple[str, Any]


def only_sampled_by(session: Session, run: Run) -> Callable[[Fields], Fields]:
    """For a deleted run: the fields that a segment's sample was drawn by."""
    named = _sampled_by(session, run)
    return lambda fields: _pruned(fields, lambda leaf: name_key(leaf[0]) in named)


def only_shared(
    session: Session, run: Run, erased: Collection[int], wanted: WantedText, secret: str
) -> Callable[[Fields], Fields]:
    """For erased cases: those fields too, and the values that a case which stays has as well."""
    named = _sampled_by(session, run)

    def leaves_of(*, gone: bool) -> Iterator[Leaf]:
        rows = select(Case.position, Case.fields).filter_by(run_id=run.id)
        for position, fields in session.execute(rows.execution_options(yield_per=1_000)):
            if (position in erased) == gone:
                yield from _leaves(fields)

    own = set(leaves_of(gone=True))
    shared = own.intersection(leaves_of(gone=False)) if own else own

    def stays(leaf: Leaf) -> bool:
        path, value = leaf
        if name_key(path) in named:
            return True
        return leaf in shared and not wanted.is_in(f"{path}\0{value}")

    def kept(fields: Fields) -> Fields:
        return dict(with_texts_changed(_pruned(fields, stays), renamed))

    renamed = partial(segment_value, wanted=wanted, secret=secret)
    return kept


def segment_value(value: str, wanted: WantedText, secret: str) -> str:
    """A stand-in if it holds the text, so that a segment of that value keeps its cases."""
    return stand_in(secret, folded(value)) if wanted.is_in(value) else value


def _sampled_by(session: Session, run: Run) -> set[str]:
    alike = select(Run.id).where(Run.digest == run.digest)
    on_these_answers = Queue.run_id.in_(alike) | Queue.baseline_id.in_(alike)
    segments = session.scalars(select(Sample.segment).join(Queue).where(on_these_answers))
    return {name_key(field.removeprefix("metadata.")) for one in segments for field in one or ()}


def _leaves(fields: Fields, prefix: str = "") -> Iterator[Leaf]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield from ((prefix + name, one) for one in _plain_values(value))


def _pruned(fields: Fields, stays: Callable[[Leaf], bool], prefix: str = "") -> Fields:
    kept: Fields = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            if inner := _pruned(value, stays, f"{prefix}{name}."):
                kept[name] = inner
        elif values := [one for one in _plain_values(value) if stays((prefix + name, one))]:
            kept[name] = values if isinstance(value, list) else value
    return kept


def _plain_values(value: Any) -> Iterable[Any]:
    values = value if isinstance(value, list) else [value]
    return (one for one in values if not isinstance(one, list | dict))
