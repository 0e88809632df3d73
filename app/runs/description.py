"""A run as JSON. These are plain types, so that an import need not load pydantic."""

from typing import Any, NotRequired
from urllib.parse import quote

# Before Python 3.12, pydantic can describe only this one.
from typing_extensions import TypedDict

from secondread.app.models import Run, RunState
from secondread.app.wording import timestamp


class Counts(TypedDict):
    total: int
    eligible: int
    observed: int
    missing: int
    # Only where some cases share a group.
    groups: NotRequired[int]


class Criterion(TypedDict):
    name: str
    numeric: bool
    scale: list[float] | None
    deterministic: bool
    judge: str | None
    judge_version: str | None
    scored_by: str
    mean: float | None
    counts: Counts


class RunDescription(TypedDict):
    name: str
    project: str
    url: str
    status: RunState
    created_at: str
    cases: int
    answered: int
    errors: int
    groups: int | None
    grouped_by: list[str]
    criteria: list[Criterion]


def describe_run(run: Run, *, hidden: bool = False) -> dict[str, Any]:
    """Describe a run. Its scores are the judge's own, which no person has checked."""
    description = RunDescription(
        name=run.name,
        project=run.project.name,
        url=quote(f"/projects/{run.project.name}/runs/{run.name}"),
        status=run.state,
        created_at=timestamp(run.created_at),
        cases=run.case_count,
        answered=run.answered_count,
        errors=run.error_count,
        groups=run.group_count,
        grouped_by=run.grouped_by or [],
        criteria=[
            Criterion(
                name=one.name,
                numeric=one.numeric,
                scale=one.scale and list(map(float, one.scale)),
                deterministic=one.deterministic,
                judge=one.judge,
                judge_version=one.judge_version,
                scored_by=one.judge_label,
                mean=None if hidden and not one.deterministic else one.mean,
                counts=_counts(run, one.scored_count),
            )
            for one in run.criteria
        ],
    )
    return dict(description)


def _counts(run: Run, observed: int) -> Counts:
    total = run.case_count
    counts = Counts(total=total, eligible=total, observed=observed, missing=total - observed)
    if run.group_count:
        counts["groups"] = run.group_count
    return counts
