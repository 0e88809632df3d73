"""Taking cases out of a run, or only their content."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session

from secondread.app.models import ERASED, STAND_IN, Case, Criterion, GroupMember, Run, Score
from secondread.app.models.runs import IS_ERASED
from secondread.app.runs.identity import answer_hash
from secondread.app.runs.images import discard_images

# Purging this many cases holds the lock about as long as one label does.
BATCH = 250

Fields = dict[str, Any]

_EMPTY = (
    update(Case)
    .where(Case.run_id == bindparam("run"), Case.position == bindparam("at"))
    .values(erased=True, expected=None, context=None, steps=None)
)


def purge_cases(
    session: Session, run: Run, outline: Callable[[Fields], Fields] | None = None
) -> None:
    """For a run that is out of sight. It commits in batches, and can be run again after a kill.

    With `outline`, which says what stays of a case's metadata, the cases are emptied and stay.
    """
    criteria = [criterion.id for criterion in run.criteria]
    for start in range(0, run.case_count, BATCH):
        batch = (start, start + BATCH - 1)
        cases = (Case.run_id == run.id, Case.position.between(*batch))
        if outline:
            empty_cases(session, run.id, range(start, start + BATCH), outline)
            unnamed = update(Case).where(*cases).values(group=None, conversation=None)
            session.connection().execute(unnamed)
        else:
            scores = (Score.criterion_id.in_(criteria), Score.position.between(*batch))
            members = (GroupMember.run_id == run.id, GroupMember.position.between(*batch))
            session.connection().execute(delete(Score).where(*scores))
            session.connection().execute(delete(GroupMember).where(*members))
            session.connection().execute(delete(Case).where(*cases))
        session.commit()
    discard_images(session, run)


def empty_cases(
    session: Session, run_id: int, positions: Sequence[int], kept: Callable[[Fields], Fields]
) -> None:
    """Leave only what a decision reads: id, hashes, group, scores and the `kept` metadata."""
    connection = session.connection()
    read = select(
        Case.position,
        Case.input_fingerprint,
        Case.output,
        Case.answer_hash,
        Case.error,
        Case.fields,
    )
    rows: list[dict[str, Any]] = [
        {
            "run": run_id,
            "at": case.position,
            "answer_hash": case.answer_hash or answer_hash(case.input_fingerprint, case.output),
            "input": ERASED,
            "output": None if case.output is None else ERASED,
            "error": None if case.error is None else ERASED,
            "fields": kept(case.fields),
        }
        for case in connection.execute(
            read.where(Case.run_id == run_id, Case.position.in_(positions))
        )
    ]
    if not rows:
        return
    connection.execute(_EMPTY, rows)
    criteria = select(Criterion.id).where(Criterion.run_id == run_id)
    scores = update(Score).where(Score.criterion_id.in_(criteria), Score.position.in_(positions))
    connection.execute(scores.where(Score.reason.is_not(None)).values(reason=None))


def take_stand_ins(session: Session, run: Run) -> None:
    """Where these answers were stored before and an id was erased, give it the same stand-in.

    Samples find their cases by id in every run that has the same digest.
    """
    earlier = select(Run.id).where(Run.digest == run.digest, Run.id != run.id)
    erased = (Case.run_id.in_(earlier), IS_ERASED, Case.key.startswith(STAND_IN))
    stand_ins = dict(session.execute(select(Case.identity, Case.key).where(*erased)).all())
    if not stand_ins:
        return
    own = select(Case.position, Case.identity).where(Case.run_id == run.id)
    for position, identity in session.execute(own).all():
        if key := stand_ins.get(identity):
            session.execute(
                update(Case).filter_by(run_id=run.id, position=position).values(key=key)
            )
