"""Breakdowns for pages and the API, kept by the version of their evidence.

A small one is worked out on the spot. The worker does the others.
"""

from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.background import ask_once
from secondread.app.models import Run, StoredStatistic
from secondread.app.models.bulk import put_row
from secondread.app.results.breakdown.report import Breakdown, breakdown, field_values, measures
from secondread.app.results.evidence.run_summaries import is_heavy
from secondread.app.results.heavy_statistics import stored_name
from secondread.app.results.overview.evidence_versions import Evidence
from secondread.app.results.overview.stored_decisions import reach_of
from secondread.app.runs.suite import Suite

TASK = "break_down"
# About as many intervals as take half a second.
LIGHT_INTERVALS = 60


@dataclass(frozen=True)
class Stored:
    breakdown: Breakdown
    as_of: datetime
    # False if the evidence has changed since. The worker has then been asked again.
    is_current: bool


def latest_breakdown(session: Session, run: Run, field: str) -> Stored | None:
    """None until the worker has made the first. May commit."""
    row = session.get(StoredStatistic, _name(run, field), populate_existing=True)
    is_current = row is not None and row.result["evidence"] == _version(session, run)
    if not is_current and _is_light(session, run, field):
        return break_down(session, run.id, field)
    stored = None
    if row:
        # The run may have been renamed since.
        made = Breakdown.model_validate(row.result["breakdown"] | {"run": run.name})
        stored = Stored(made, row.computed_at, is_current)
    if not is_current:
        ask_once(session, TASK, run_id=run.id, field=field)
    return stored


def break_down(session: Session, run_id: int, field: str) -> Stored:
    """The worker's task. Commits."""
    run = session.get_one(Run, run_id)
    # Read before the labels, so that one which arrives meanwhile makes the result out of date.
    version = _version(session, run)
    started = clock.now()
    made = breakdown(session, run, field)
    result = {"evidence": version, "breakdown": made.model_dump(mode="json")}
    # It quotes metadata, so it has no version of its own: erasing a case drops all such rows.
    values = {"version": "", "result": result, "computed_at": started}
    # The field that a page starts with is then asked for by its name.
    for asked in {field, made.field or field}:
        put_row(session, StoredStatistic, name=_name(run, asked), **values)
    session.commit()
    return Stored(made, started, is_current=True)


def _is_light(session: Session, run: Run, field: str) -> bool:
    if is_heavy(Suite(run)) and not Suite(run).unfinished:
        return False
    _, values = field_values(session, run, field)
    looks = sum(1 + sum(one.round for one in facts.samples) for facts in measures(session, run))
    return len(values) * looks <= LIGHT_INTERVALS


def _version(session: Session, run: Run) -> str:
    return Evidence(session).version_for(run, reach_of(session, run, []))


def _name(run: Run, field: str) -> str:
    return stored_name("breakdown", sha256(repr((run.uid, field)).encode()).hexdigest())
