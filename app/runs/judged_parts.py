"""What a run's rubric judges read beyond inputs and answers, which is part of their version.

A check of a judge that read only answers says little of one that also reads context, steps or
images. Only a finished run shows which of these its system gave.
"""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from secondread.app.models import Case, CaseImage, Run


def add_parts_to_versions(session: Session, run: Run, versions: dict[str, str]) -> None:
    """Give each criterion in `versions` one such as "4f1c09aa27be+context+steps"."""
    parts = _parts_in(session, run) if versions else []
    for criterion in run.criteria:
        if criterion.name in versions:
            criterion.judge_version = "+".join([versions[criterion.name], *parts])


def _parts_in(session: Session, run: Run) -> list[str]:
    cases = exists().where(Case.run_id == run.id)
    tests = {
        "context": cases.where(Case.context.is_not(None)),
        "steps": cases.where(Case.steps.is_not(None)),
        "images": exists().where(CaseImage.run_id == run.id),
    }
    return [part for part, test in tests.items() if session.scalar(select(test))]
