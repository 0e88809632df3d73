"""The metadata that a queue shows its reviewers."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.models import Case, Run
from secondread.app.wording import examples


def check_shown_fields(session: Session, run: Run, names: Sequence[str]) -> None:
    """Refuse a field that the run does not have.

    A misspelt name would leave reviewers without the field, and nobody would know.
    """
    if not names:
        return
    known: set[str] = set()
    query = select(Case.fields).where(Case.run_id == run.id).execution_options(yield_per=500)
    with session.connection().execute(query) as rows:
        for (fields,) in rows:
            known.update(fields)
            if known.issuperset(names):
                return
    missing = next(name for name in names if name not in known)
    listed = f"Its fields are: {examples(sorted(known), 30)}." if known else "It has no metadata."
    raise Refusal(f"show: no case of {run.name} has the metadata '{missing}'. {listed}")
