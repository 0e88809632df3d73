"""Which runs hold over half of a run's answers, whatever their cases are called there."""

import random
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, func, or_, select
from sqlalchemy.orm import Session

from secondread.app.models import Case, Run, StoredStatistic
from secondread.app.models.bulk import put_row_aside
from secondread.app.results.evidence.run_summaries import (
    before_heavy_pass,
    of_finished_runs,
    pass_name,
)
from secondread.app.runs.group_fields import NO_GROUPS
from secondread.app.runs.identity import NO_INPUT, answer_hash
from secondread.app.runs.suite import BaselineCase, Suite

# A run that has half of the answers matches fewer than 8 of 64 random ones once in 10^10 times.
PROBES = 64
FEWEST_MATCHES = 8
# Looking at so many takes no longer than storing what was found.
FEW_RUNS = 10
# The database looks up so many cases in the time that a pass takes over one.
LOOKUPS_PER_CASE = 30


class _Answer(NamedTuple):
    position: int
    input_fingerprint: int
    hash: int


def sharing_most(session: Session, run: Run, others: Collection[int]) -> set[int]:
    """Of the runs with these ids. What is found out about many of them is stored."""
    if len(others) <= FEW_RUNS:
        return _sharing_most(session, run, others)
    name = pass_name("runs sharing most", [Suite(run)])
    stored = session.scalar(select(StoredStatistic.result).filter_by(name=name))
    known = stored or {"looked at": [], "sharing": []}
    new = set(others).difference(known["looked at"])
    sharing = _sharing_most(session, run, new).union(known["sharing"])
    if len(new) > FEW_RUNS:
        found = {"looked at": [*known["looked at"], *new], "sharing": list(sharing)}
        put_row_aside(session, StoredStatistic, name=name, version="", result=found)
    return sharing.intersection(others)


def _sharing_most(session: Session, run: Run, others: Collection[int]) -> set[int]:
    """A few cases rule out most runs, so only the likely ones cost a pass over the suite."""
    # What is found out about a few is not stored, so it is no use to have it done elsewhere.
    warn = before_heavy_pass.get() if len(others) > FEW_RUNS else None
    probes: list[_Answer] = []
    sharing: set[int] = set()
    if run.answered_count > PROBES and others:
        # More are drawn where many cases have no answer.
        size = PROBES * run.case_count // run.answered_count
        drawn = random.Random(run.digest).sample(range(run.case_count), min(size, 10_000))
        probes = list(_answers(session, run, Case.position.in_(drawn)))
        probed = _under_the_same_ids(session, run, others, Case.position.in_(drawn))
        repeating = _may_repeat_inputs(session, probed, probes)
        changed = {one: counts.changed for one, counts in probed.items() if one not in repeating}
        others = [one for one in others if len(probes) - changed.get(one, 0) >= FEWEST_MATCHES]
        if len(others) > FEW_RUNS:
            if warn:
                warn(len(others) * run.case_count // LOOKUPS_PER_CASE)
            akin = [one for one, counts in probed.items() if 3 * counts.same > len(probes)]
            whole = _under_the_same_ids(session, run, akin)
            sharing = {one for one, counts in whole.items() if 2 * counts.same > run.answered_count}

    passed_over = 0
    for other in session.scalars(select(Run).where(Run.id.in_(set(others) - sharing))).all():
        count = partial(_shared, session, run, other, probes)
        [shared] = of_finished_runs(session, "shared answers", [Suite(run, other)], count)
        if 2 * shared > run.answered_count:
            sharing.add(other.id)
        if shared and warn:
            passed_over += other.case_count
            warn(passed_over)
    return sharing


def _may_repeat_inputs(
    session: Session, others: Collection[int], probes: list[_Answer]
) -> Collection[int]:
    """The runs in which an answer that is not under its own id could be under a repeat's."""
    inputs = {probe.input_fingerprint for probe in probes}
    # Repeats are grouped, unless that is turned off or there is only one input.
    if len(inputs) == 1 and NO_INPUT not in inputs:
        return others
    repeats = or_(Run.group_count.is_not(None), Run.group_option == NO_GROUPS)
    return set(session.scalars(select(Run.id).where(Run.id.in_(list(others)), repeats)))


class _Counts(NamedTuple):
    same: int
    changed: int


def _under_the_same_ids(
    session: Session, run: Run, others: Collection[int], *conditions: ColumnElement[Any]
) -> dict[int, _Counts]:
    """By run, how it answered those of this run's cases that it has with the same id and input."""
    alike = and_(
        BaselineCase.run_id.in_(others),
        BaselineCase.key == Case.key,
        BaselineCase.input_fingerprint == Case.input_fingerprint,
    )
    same = func.count().filter(BaselineCase.fingerprint == Case.fingerprint, BaselineCase.answered)
    counts = (
        select(BaselineCase.run_id, same, func.count())
        .select_from(Case)
        .join(BaselineCase, alike)
        .where(Case.run_id == run.id, Case.answered, *conditions)
        .group_by(BaselineCase.run_id)
    )
    return {one: _Counts(same, both - same) for one, same, both in session.execute(counts)}


def _shared(session: Session, run: Run, other: Run, probes: list[_Answer]) -> list[int]:
    """The run's answers that the other has too, or 0 if the probes show that they are few."""
    if probes:
        asked = Case.input_fingerprint.in_({probe.input_fingerprint for probe in probes})
        found = {answer.hash for answer in _answers(session, other, asked)}
        if sum(probe.hash in found for probe in probes) < FEWEST_MATCHES:
            return [0]
    held = {answer.hash for answer in _answers(session, other)}
    return [sum(answer.hash in held for answer in _answers(session, run))]


def _answers(session: Session, run: Run, *conditions: ColumnElement[Any]) -> Iterator[_Answer]:
    hashes = (Case.input_fingerprint, Case.fingerprint)
    query = select(Case.position, *hashes, Case.output, Case.answer_hash)
    query = query.where(Case.run_id == run.id, Case.answered, *conditions)
    for position, of_input, fingerprint, output, kept in session.execute(
        query.execution_options(yield_per=250)
    ):
        # With no input, only its id tells one "Yes" from another.
        own = fingerprint if of_input == NO_INPUT else kept or answer_hash(of_input, output)
        yield _Answer(position, of_input, own)
