"""Whether two runs were held to one standard, without which their scores cannot be compared."""

from sqlalchemy import func
from sqlalchemy.orm import Session

from secondread.app.models import Case
from secondread.app.results.evidence.run_summaries import of_finished_runs
from secondread.app.runs.suite import BaselineCase, Suite
from secondread.app.wording import counted


def scoring_gap(session: Session, suite: Suite) -> str | None:
    """How the runs' scoring differs, if that is known. A judge's own versions are not read here."""
    if suite.baseline is None:
        return None
    if len({one.judge_version for one in suite.criteria if one.deterministic} - {None}) > 1:
        return "the check has other settings in each"
    # The digests are equal only in a run with no expected answer.
    if any(run.digest == run.answers_digest for run in suite.runs):
        return None
    differing = suite.select(func.count()).where(
        suite.judged.is_not(None),
        Case.question_fingerprint != BaselineCase.question_fingerprint,
        # A file that leaves its expected answers out says nothing of them.
        Case.question_fingerprint != Case.input_fingerprint,
        BaselineCase.question_fingerprint != BaselineCase.input_fingerprint,
    )
    [cases] = of_finished_runs(session, "expected", [suite], lambda: [session.scalar(differing)])
    return f"the expected answer differs in {counted(cases, 'case')}" if cases else None
