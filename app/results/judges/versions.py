"""Every judge and version that scored the same answers, against the same labels."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.errors import NotFound, Refusal
from secondread.app.models import Case, Criterion, Draw, ItemValue, Run, RunState, Sample, Score
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.settings import question_of
from secondread.app.queues.strata import CARRIED_ROUND
from secondread.app.results.evidence import precedents, queries
from secondread.app.results.gate import judge_checks
from secondread.app.results.gate.judge_status import standing
from secondread.app.results.judges.disagreements import SMALLEST_GAP
from secondread.app.results.judges.report import (
    judged_criteria,
    judged_criterion,
    policy_or_defaults,
)
from secondread.app.results.policy.schema import Policy
from secondread.app.runs.queries import IN_SIGHT
from secondread.app.runs.suite import Suite
from secondread.app.wording import examples


@dataclass(frozen=True)
class LabelledCase:
    id: str
    # In the version's own run. Another may hold the same cases in another order.
    position: int = field(compare=False)


@dataclass(frozen=True)
class Version:
    judge: str
    # The run that holds its scores.
    run: str
    # False if it may have been tuned on these labels, which then flatter it.
    fresh: bool
    # The labelled cases that it scored.
    labelled: int
    agreement: stats.Interval
    # Of people's fails and of their passes. None for a judge that gives a number.
    fails_caught: stats.Interval | None
    passes_kept: stats.Interval | None
    # The run of the version that it is set against, and the labelled cases on which
    # only it agrees with people, and only that version does.
    against: str | None = None
    fixed: list[LabelledCase] | None = None
    broke: list[LabelledCase] | None = None


@dataclass(frozen=True)
class SideBySide:
    run: str
    criterion: str
    # The queue whose labels they are set against. None until people have labelled these answers.
    queue: int | None
    name: str | None
    # Oldest first.
    versions: list[Version]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def side_by_side(
    session: Session,
    run: Run,
    criterion: str | None = None,
    queue_id: int | None = None,
    *,
    with_local: bool = False,
    blindfold: Blindfold | None = None,
) -> SideBySide:
    """Against that queue's sample, or else the one on these answers that has most labels."""
    criterion = criterion or _only_judged(run)
    scored = judged_criterion(run, criterion)
    if blindfold and blindfold.hides_figures(run):
        raise blindfold.refusal()
    suite = Suite(run, None, criterion)
    samples = queries.numbered_samples(session, suite, scored.question_type, with_local=with_local)
    samples = [one for one in samples if not one[0].queue.deleted]
    if queue_id is not None:
        samples = [one for one in samples if one[0].queue_id == queue_id]
        if not samples:
            raise NotFound(f"Queue {queue_id} has no sample of these answers on '{criterion}'.")
    agreed = {one: _agreed(session, one[0], scored) for one in samples}
    labelled = [one for one in samples if agreed[one]]
    if not labelled:
        return SideBySide(run.name, criterion, None, None, [])
    sample, number = max(labelled, key=lambda one: len(agreed[one]))
    policy = policy_or_defaults(session, run)
    versions = []
    earlier: dict[Criterion, dict[LabelledCase, bool]] = {}
    for judge in judges_of(session, scored):
        now = _agreed(session, sample, judge)
        version = _version(session, judge, sample, number, policy, len(now), with_local)
        if earlier:
            own = [one for one in earlier if one.judge == judge.judge]
            before = own[-1] if own else next(iter(earlier))
            changed = [case for case in now if earlier[before].get(case, now[case]) != now[case]]
            version = replace(
                version,
                against=before.run.name,
                fixed=[case for case in changed if now[case]],
                broke=[case for case in changed if not now[case]],
            )
        earlier[judge] = now
        versions.append(version)
    return SideBySide(run.name, criterion, sample.queue_id, sample.queue.name, versions)


def _only_judged(run: Run) -> str:
    names = [one.name for one in judged_criteria(run)]
    if not names:
        raise NotFound(f"No judge scored run '{run.name}'.")
    if len(names) > 1:
        raise Refusal(f"Name a criterion. Run '{run.name}' was judged on {examples(names)}.")
    return names[0]


def judges_of(session: Session, scored: Criterion) -> list[Criterion]:
    """The scores on this criterion in the project's runs of the same answers, oldest first."""
    alike = select(Criterion).filter_by(
        name=scored.name, numeric=scored.numeric, deterministic=False
    )
    same = (Run.project_id == scored.run.project_id, Run.digest == scored.run.digest)
    complete = alike.join(Run).where(*same, Run.status == RunState.COMPLETE, IN_SIGHT)
    return [one for one in session.scalars(complete.order_by(Run.id)) if one.bounds]


def _version(
    session: Session,
    judge: Criterion,
    sample: Sample,
    number: int,
    policy: Policy,
    labelled: int,
    with_local: bool,
) -> Version:
    suite = Suite(judge.run, None, judge.name)
    facts = queries.check_facts(session, sample, number, suite, judge.bounds or (0, 1))
    known = standing(precedents.judge_checks(session, judge, with_local=with_local), policy)
    own = next(one.facts for one in known.checks if one.facts.sample.id == sample.id)
    # The last round with a label, whichever decided each judge's check: all read the same cases.
    last = max((tally.round for tally in facts.sample.drawn if tally.filled), default=1)
    check = judge_checks.rounds_of(replace(facts, attempt=own.attempt), policy)[last - 1]
    passes = judge_checks.pass_rates(check, policy)
    return Version(
        judge=judge.judge_label,
        run=judge.run.name,
        fresh=own.fresh,
        labelled=labelled,
        agreement=check.agreement,
        fails_caught=_the_rest(passes.bad) if passes else None,
        passes_kept=passes.good if passes else None,
    )


def _the_rest(share: stats.Interval) -> stats.Interval:
    if share.estimate is None or share.lower is None or share.upper is None:
        return replace(share, estimate=None, lower=None, upper=None)
    return replace(share, estimate=1 - share.estimate, lower=1 - share.upper, upper=1 - share.lower)


def _agreed(session: Session, sample: Sample, judge: Criterion) -> dict[LabelledCase, bool]:
    """Whether the judge agrees with people. As in a check, no carried label counts."""
    low, high = judge.bounds or (0, 1)
    bottom, top = question_of(sample).bounds
    suite = Suite(judge.run, None, judge.name)
    rows = suite.select_sample(sample, Case.key, Case.position, Score.value, ItemValue.value)
    rows = rows.where(
        Draw.round != CARRIED_ROUND, Score.value.is_not(None), ItemValue.value.is_not(None)
    )
    agreed = {}
    for key, position, judged, people in session.execute(rows.order_by(Case.position)):
        gap = (judged - low) / (high - low) - (people - bottom) / (top - bottom)
        agreed[LabelledCase(key, position)] = abs(gap) < SMALLEST_GAP - 1e-9
    return agreed
