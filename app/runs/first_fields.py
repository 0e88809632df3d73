"""The metadata fields that a form suggests, found without a pass over a large run."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.models import Case, Run

CASES_READ = 200
MOST_FIELDS = 50


def first_fields(session: Session, run: Run) -> list[str]:
    first = select(Case.fields).where(Case.run_id == run.id, Case.position < CASES_READ)
    return sorted({name for fields in session.scalars(first) for name in fields})[:MOST_FIELDS]
