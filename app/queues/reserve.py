"""A sample's next steps, drawn ahead of time: ranking a large run takes too long for a key press.

A reserve is as secret as the seed. It holds [position, stratum, step, group size] for each case.
"""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from secondread.app.models import Case, Sample
from secondread.app.models.bulk import in_chunks
from secondread.app.queues.sampling import Drawn
from secondread.app.queues.schedule import Schedule
from secondread.app.runs.suite import Suite

# An admin may raise the budget this many times over before the run has to be ranked again.
BUDGETS_AHEAD = 4


def last_reserved(schedule: Schedule, budget: int) -> int:
    """The step up to which a sample is drawn ahead."""
    return first_step_over(schedule, BUDGETS_AHEAD * budget)


def first_step_over(schedule: Schedule, budget: int) -> int:
    """Or the last step, if the budget covers them all."""
    return 1 + sum(size <= budget for size in [0, *schedule.sizes_after(1)][:-1])


def last_step_in(reserve: list[list[int]] | None) -> int:
    return max((step for _, _, step, _ in reserve or []), default=0)


def as_reserve(draws: Iterable[Drawn]) -> list[list[int]]:
    return [[one.case.position, one.stratum, one.round, one.case.group_size] for one in draws]


def reserved_step(session: Session, sample: Sample, step: int) -> list[Drawn]:
    """Empty if the reserve does not reach that step."""
    places = {
        position: (stratum, group_size)
        for position, stratum, number, group_size in sample.reserve or []
        if number == step
    }
    suite = Suite(sample.queue.run, sample.queue.baseline)
    draws = []
    for positions in in_chunks(places):
        for case in suite.cases(session, Case.position.in_(positions), answered=False):
            stratum, group_size = places[case.position]
            draws.append(Drawn(case._replace(group_size=group_size), stratum, step))
    return draws
