from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, Field

from secondread.app.models import Run, RunState


class Counts(BaseModel):
    total: int
    eligible: int
    observed: int
    missing: int
    # Only where some cases share a group.
    groups: int | None = Field(None, exclude_if=lambda groups: not groups)


class Criterion(BaseModel):
    name: str
    numeric: bool
    scale: list[float] | None
    deterministic: bool
    judge: str | None
    judge_version: str | None
    scored_by: str
    mean: float | None
    counts: Counts


class RunDescription(BaseModel):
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
    """A run as JSON. Its scores are the judge's own, which no person has checked."""
    total = run.case_count
    return RunDescription(
        name=run.name,
        project=run.project.name,
        url=quote(f"/projects/{run.project.name}/runs/{run.name}"),
        status=run.state,
        created_at=f"{run.created_at.isoformat(timespec='seconds')}Z",
        cases=total,
        answered=run.answered_count,
        errors=run.error_count,
        groups=run.group_count,
        grouped_by=run.grouped_by or [],
        criteria=[
            Criterion(
                name=one.name,
                numeric=one.numeric,
                scale=one.scale,
                deterministic=one.deterministic,
                judge=one.judge,
                judge_version=one.judge_version,
                scored_by=one.judge_label,
                mean=None if hidden else one.mean,
                counts=Counts(
                    total=total,
                    eligible=total,
                    observed=one.scored_count,
                    missing=total - one.scored_count,
                    groups=run.group_count,
                ),
            )
            for one in run.criteria
        ],
    ).model_dump(mode="json")
