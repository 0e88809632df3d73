"""The cases that a sample may draw: all of them, or one of each group."""

from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.runs.groups import groups_of
from secondread.app.runs.suite import Suite, SuiteCase


def picked_cases(session: Session, suite: Suite, seed: str) -> tuple[list[SuiteCase], int]:
    """The answered cases that a sample is drawn from, and their number with the unanswered ones.

    The pick takes no notice of which cases have an answer, or an error could hide behind one.
    """
    total = suite.total(session)
    cases = suite.cases(session)
    if not suite.is_grouped:
        return cases, total
    sizes = stats.pick_one_each(seed, groups_of(session, suite.runs))
    picked = [case._replace(group_size=sizes[case.key]) for case in cases if case.key in sizes]
    return picked, len(sizes)
