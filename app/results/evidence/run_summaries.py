"""What takes a pass over the cases of finished runs. They never change, so it is made once."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.memory import remembered
from secondread.app.models import StoredStatistic
from secondread.app.models.bulk import put_row_aside
from secondread.app.results.stored import stored_name
from secondread.app.runs.suite import Suite

# Up to here a pass takes about as long as a page does anyway.
LIGHT_CASES = 5_000


def is_heavy(suite: Suite) -> bool:
    return min(run.case_count for run in suite.runs) > LIGHT_CASES


def of_finished_runs(
    session: Session,
    what: str,
    suites: Sequence[Suite],
    compute: Callable[[], Any],
    *,
    detail: object = None,
) -> Any:
    """Compute some JSON once. A heavy result is also stored, for every process.

    `detail` is whatever else the result depends on. It is known by its repr.
    """
    name = pass_name(what, suites, detail)

    def stored_or_computed() -> Any:
        if not any(map(is_heavy, suites)):
            return compute()
        if stored := session.get(StoredStatistic, name):
            return stored.result
        result = compute()
        put_row_aside(session, StoredStatistic, name=name, version="", result=result)
        return result

    return remembered(name, stored_or_computed)


def is_made(session: Session, what: str, suite: Suite) -> bool:
    kept = select(StoredStatistic.name).filter_by(name=pass_name(what, [suite]))
    return session.scalar(kept) is not None


def pass_name(what: str, suites: Sequence[Suite], detail: object = None) -> str:
    subjects = [(suite.criterion, *(run.uid for run in suite.runs)) for suite in suites]
    subject = subjects if detail is None else (subjects, detail)
    return stored_name(what, sha256(repr(subject).encode()).hexdigest())
