"""What a new run takes over from an earlier one whose errors it retries."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app.models import Case, Run, Score
from secondread.app.models.bulk import in_chunks
from secondread.app.runs.case_filter import scores_of
from secondread.app.runs.store import BATCH, CaseWriter
from secondread.app.runs.stored_cases import as_record


def whole_positions(session: Session, run: Run) -> Sequence[int]:
    """The positions of the cases that have an answer and every score."""
    whole = select(Case.position).where(Case.run_id == run.id, Case.answered)
    if criteria := [criterion.id for criterion in run.criteria]:
        fully_scored = (
            select(Score.position)
            .where(Score.criterion_id.in_(criteria), Score.value.is_not(None))
            .group_by(Score.position)
            .having(func.count() == len(criteria))
        )
        whole = whole.where(Case.position.in_(fully_scored))
    return session.scalars(whole.order_by(Case.position)).all()


def copy_cases(session: Session, source: Run, positions: Sequence[int], run: Run) -> None:
    """Append these cases of `source` to `run`, with their scores. It commits in batches."""
    writer = CaseWriter(session, run)
    for batch in in_chunks(positions, BATCH):
        wanted = select(Case).where(Case.run_id == source.id, Case.position.in_(batch))
        cases = list(session.scalars(wanted.order_by(Case.position)))
        scores = scores_of(session, source, cases)
        writer.add(as_record(source, case, scores[case.position]) for case in cases)
