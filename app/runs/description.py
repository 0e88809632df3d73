from typing import Any
from urllib.parse import quote

from secondread.app.models import Run


def describe_run(run: Run, *, hidden: bool = False) -> dict[str, Any]:
    """A run as JSON. Its scores are the judge's own, which no person has checked."""
    total = run.case_count
    return {
        "name": run.name,
        "project": run.project.name,
        "url": quote(f"/projects/{run.project.name}/runs/{run.name}"),
        "status": run.state.value,
        "created_at": f"{run.created_at.isoformat(timespec='seconds')}Z",
        "cases": total,
        "answered": run.answered_count,
        "errors": run.error_count,
        "groups": run.group_count,
        "grouped_by": run.grouped_by or [],
        "criteria": [
            {
                "name": one.name,
                "numeric": one.numeric,
                "scale": one.scale,
                "deterministic": one.deterministic,
                "judge": one.judge,
                "judge_version": one.judge_version,
                "scored_by": one.judge_label,
                "mean": None if hidden else one.mean,
                "counts": {
                    "total": total,
                    "eligible": total,
                    "observed": one.scored_count,
                    "missing": total - one.scored_count,
                    **({"groups": run.group_count} if run.group_count else {}),
                },
            }
            for one in run.criteria
        ],
    }
