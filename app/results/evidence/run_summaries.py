"""What takes a pass over the cases of finished runs. They never change, so it is made once."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from hashlib import sha256
from typing import Any

from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.memory import remembered
from secondread.app.models import StoredStatistic
from secondread.app.models.bulk import put_row_aside
from secondread.app.results.heavy_statistics import stored_name
from secondread.app.runs.suite import Suite

# Up to here a pass takes about as long as a page does anyway.
LIGHT_CASES = 5_000
# Called with the largest run's size before a heavy pass. It may raise, to have it made elsewhere.
before_heavy_pass: ContextVar[Callable[[int], None] | None] = ContextVar("before", default=None)


def is_heavy(suite: Suite) -> bool:
    return max(run.case_count for run in suite.runs) > LIGHT_CASES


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
        return _made_and_stored(session, name, suites, compute)

    return remembered(name, stored_or_computed)


def _made_and_stored(
    session: Session, name: str, suites: Sequence[Suite], compute: Callable[[], Any]
) -> Any:
    """A refusal took the pass too, so it is kept. It may name the runs, which can be renamed."""
    runs = [run for suite in suites for run in suite.runs]
    if_refused = pass_name("refused", suites, (name, [run.name for run in runs]))
    if refused := session.get(StoredStatistic, if_refused):
        raise Refusal(refused.result)
    if warn := before_heavy_pass.get():
        warn(max(run.case_count for run in runs))
    try:
        result = compute()
    except Refusal as refusal:
        put_row_aside(session, StoredStatistic, name=if_refused, version="", result=str(refusal))
        raise
    put_row_aside(session, StoredStatistic, name=name, version="", result=result)
    return result


def pass_name(what: str, suites: Sequence[Suite], detail: object = None) -> str:
    subjects = [(suite.criterion, *(run.uid for run in suite.runs)) for suite in suites]
    subject = subjects if detail is None else (subjects, detail)
    return stored_name(what, sha256(repr(subject).encode()).hexdigest())
