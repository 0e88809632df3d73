"""The cases that a sample may draw: all of them, or one of each group."""

from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.models import Sample
from secondread.app.runs.groups import groups_of
from secondread.app.runs.segments import Segment, groups_within, held, members, uids_of
from secondread.app.runs.suite import Suite, SuiteCase


def segment_of(sample: Sample) -> Segment | None:
    return Segment.of(sample.segment) if sample.segment else None


def groups_in(session: Session, suite: Suite, segment: Segment | None) -> list[list[str]]:
    if segment is None:
        return groups_of(session, suite.runs)
    return groups_within(session, suite, members(session, suite, segment))


def picked_cases(
    session: Session,
    suite: Suite,
    seed: str,
    segment: Segment | None = None,
    kept: stats.KeptLots | None = None,
) -> tuple[list[SuiteCase], int]:
    """The answered cases that a sample is drawn from, and their number with the unanswered ones.

    The pick takes no notice of which cases have an answer, or an error could hide behind one.
    """
    total = suite.total(session)
    if not (suite.is_grouped or segment):
        return suite.cases(session), total
    cases = held(session, ("cases", uids_of(suite), suite.criterion), lambda: suite.cases(session))
    sizes = stats.pick_one_each(seed, groups_in(session, suite, segment), kept)
    picked = [case._replace(group_size=sizes[case.key]) for case in cases if case.key in sizes]
    return picked, len(sizes)
