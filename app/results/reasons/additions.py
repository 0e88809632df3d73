"""Reasons that admins add to failed cases afterwards. No label or value changes."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import and_, delete, select
from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.models import Account, AddedReason, Case, Run
from secondread.app.models.bulk import upsert
from secondread.app.names import folded
from secondread.app.projects import listed_reason
from secondread.app.queues.blindfold import Blindfold
from secondread.app.runs.people_conditions import PeopleOn
from secondread.app.wording import examples

MOST_CASES = 1_000


def add_reason(
    session: Session,
    run: Run,
    criterion: str,
    reason: str,
    keys: Collection[str],
    *,
    by: Account | None = None,
    blindfold: Blindfold | None = None,
) -> int:
    """Give it to these cases, and count those that had not been added it before."""
    listed = listed_reason(run.project.reasons, reason)
    same = {"project_id": run.project_id, "criterion": criterion, "reason": listed}
    rows = [
        {**same, "identity": identity, "author_id": by.id if by else None}
        for identity in _failed(session, run, criterion, keys, blindfold)
    ]
    adding = upsert(session, AddedReason).on_conflict_do_nothing().returning(AddedReason.identity)
    return len(session.connection().execute(adding, rows).all())


def remove_reason(
    session: Session,
    run: Run,
    criterion: str,
    reason: str,
    keys: Collection[str],
    *,
    blindfold: Blindfold | None = None,
) -> int:
    """Take it from the cases that it was added to, and count them. A reviewer's own stays."""
    identities = _failed(session, run, criterion, keys, blindfold)
    on_them = and_(
        AddedReason.project_id == run.project_id,
        AddedReason.criterion == criterion,
        AddedReason.identity.in_(identities),
    )
    # Not through the project's list, which may have dropped or respelt it since.
    stored = session.scalars(select(AddedReason.reason).where(on_them).distinct())
    spellings = [one for one in stored if folded(one) == folded(reason)]
    removal = delete(AddedReason).where(on_them, AddedReason.reason.in_(spellings))
    return session.connection().execute(removal).rowcount


def added_reasons(
    session: Session, run: Run, criterion: str, cases: Sequence[Case]
) -> dict[int, list[str]]:
    """By the case's identity."""
    added = select(AddedReason).filter_by(project_id=run.project_id, criterion=criterion)
    added = added.where(AddedReason.identity.in_(case.identity for case in cases))
    found = defaultdict(list)
    for one in session.scalars(added.order_by(AddedReason.created_at)):
        found[one.identity].append(one.reason)
    return found


def _failed(
    session: Session, run: Run, criterion: str, keys: Collection[str], blindfold: Blindfold | None
) -> list[int]:
    """The cases' identities, if people failed them all."""
    if blindfold and blindfold.hides_figures(run):
        raise blindfold.refusal()
    if not 0 < len(keys) <= MOST_CASES:
        raise Refusal(f"Choose from 1 to {MOST_CASES:,} cases.")
    failed = PeopleOn(run, criterion, with_local=blindfold is None).gave(passed=False)
    named = select(Case.key, Case.identity).where(Case.run_id == run.id, Case.key.in_(keys))
    found = dict(session.execute(named.where(failed)).all())
    if others := [key for key in keys if key not in found]:
        raise Refusal(
            f"Only a case that people failed on '{criterion}' takes a reason, and in run "
            f"'{run.name}' these are not: {examples(others)}."
        )
    return sorted(found.values())
