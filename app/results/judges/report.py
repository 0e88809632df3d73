"""What is known of a judge: for its page, the API and the terminal."""

from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any, Literal

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from secondread import stats
from secondread.app.errors import Conflict, NotFound, Refusal
from secondread.app.memory import remembered
from secondread.app.models import Criterion, Queue, Run, RunState
from secondread.app.queues.blindfold import Blindfold
from secondread.app.remedies import how_to_give_a_scale
from secondread.app.results.evidence import precedents, queries
from secondread.app.results.evidence.facts import CheckFacts
from secondread.app.results.evidence.looks import width
from secondread.app.results.evidence.stored_checks import figures_kept
from secondread.app.results.gate import judge_checks
from secondread.app.results.gate.judge_checks import Check, Outcome
from secondread.app.results.gate.judge_status import Standing, reading_key, standing
from secondread.app.results.gate.next_step import check_step
from secondread.app.results.gate.report import NextStep, span
from secondread.app.results.judges.confusion import Confusion, confusion_of
from secondread.app.results.policy.schema import Policy
from secondread.app.results.policy.versions import stored_policy
from secondread.app.wording import counted, examples, level, percent, timestamp

Status = Literal["checked", "withdrawn", "below_bar", "not_checked"]


@dataclass(frozen=True)
class CheckReport:
    """One sample, read as a check of the judge. What only its own page shows waits till asked."""

    queue: int
    name: str
    run: str
    local: bool
    opened_at: datetime
    # False if the judge's version may have been tuned on these cases: it then validates nothing.
    fresh: bool
    # None if the judge was checked already, or the labels are not fresh.
    attempt: int | None
    round: int
    drawn: int
    labelled: int
    outcome: Outcome
    agreement: stats.Interval
    separation: stats.Interval
    tells_apart: bool
    _check: Check
    _policy: Policy

    @property
    def bias(self) -> stats.Interval:
        return min(judge_checks.biases(self._check.facts, self._policy.confidence_level), key=width)

    @property
    def passes(self) -> stats.PassRates | None:
        """How often it passed good answers and bad ones. None for a numeric judge."""
        return judge_checks.pass_rates(self._check, self._policy)

    @cached_property
    def confusion(self) -> Confusion | None:
        return confusion_of(self._check.facts, self.round)

    def as_json(self) -> dict[str, Any]:
        names = [one.name for one in fields(self) if not one.name.startswith("_")]
        return {name: getattr(self, name) for name in names} | {
            "opened_at": timestamp(self.opened_at),
            "outcome": self.outcome.value,
            "agreement": asdict(self.agreement),
            "separation": asdict(self.separation),
            "bias": asdict(self.bias),
            "passes": self.passes and asdict(self.passes),
            "confusion": self.confusion and asdict(self.confusion),
        }


@dataclass(frozen=True)
class JudgeReport:
    run: str
    criterion: str
    judge: str
    numeric: bool
    minimum_agreement: float
    status: Status
    sentence: str
    next_step: NextStep | None
    # The check to show first: the latest on these answers, or else in the project.
    check: CheckReport | None
    # Oldest first.
    checks: list[CheckReport]
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        rest = asdict(replace(self, check=None, checks=[]))
        own = {"check": self.check and self.check.as_json()}
        return rest | own | {"checks": [check.as_json() for check in self.checks]}


def judge_report(
    session: Session,
    run: Run,
    criterion: str,
    policy: Policy | None = None,
    *,
    with_local: bool = False,
    blindfold: Blindfold | None = None,
) -> JudgeReport:
    """Under `policy`, or else the project's, or else the defaults. `.as_json()` is plain data."""
    scored = judged_criterion(run, criterion)
    policy = policy or policy_or_defaults(session, run)
    blindfold = blindfold or Blindfold()
    if blindfold.hides_figures(run):
        raise blindfold.refusal()
    facts = precedents.judge_checks(session, scored, with_local=with_local)
    hidden = _hidden_queues(session, facts, blindfold)
    facts = [one for one in facts if one.sample.queue_id not in hidden]
    with figures_kept(session, facts, policy.confidence_level):
        known = standing(facts, policy)
    step = None
    reports, shown = remembered(
        ("check reports", run.uid, reading_key(facts, policy)),
        partial(_reports, session, run, known, policy),
        large=True,
    )

    status, sentence = _in_a_sentence(known, reports, policy.minimum_evaluator_agreement)
    notes = _notes(scored, reports, checked=known.largest is not None)
    if hidden:
        notes.append(f"This leaves out {counted(len(hidden), 'check')}. {blindfold.reason}")
    if hidden and not known.largest:
        step = NextStep(f"Finish labelling “{blindfold.all_queues[0].name}”.")
    elif not known.largest:
        judge = queries.judge_facts(session, scored)
        pace = queries.pace(session, run.project_id, judge.question)
        step = check_step(policy, judge, known, run.project.reviewers_per_case, pace)
    return JudgeReport(
        run=run.name,
        criterion=scored.name,
        judge=scored.judge_label,
        numeric=scored.numeric,
        minimum_agreement=policy.minimum_evaluator_agreement,
        status=status,
        sentence=sentence,
        next_step=step,
        check=shown,
        checks=reports,
        notes=notes,
    )


def _hidden_queues(session: Session, checks: list[CheckFacts], blindfold: Blindfold) -> list[int]:
    if not blindfold:
        return []
    queues = select(Queue).where(Queue.id.in_(one.sample.queue_id for one in checks))
    queues = queues.options(joinedload(Queue.run))
    return [queue.id for queue in session.scalars(queues) if blindfold.hides_queue(queue)]


def _reports(
    session: Session, run: Run, known: Standing, policy: Policy
) -> tuple[list[CheckReport], CheckReport | None]:
    """Every check's report, and the one to show first."""
    ids = [check.facts.sample.queue_id for check in known.checks]
    rows = select(Queue.id, Queue.created_at, Run.digest).join(Run, Run.id == Queue.run_id)
    queues = {row.id: row for row in session.execute(rows.where(Queue.id.in_(ids))).all()}
    reports = [
        _report(check, queues[queue_id].created_at, policy)
        for check, queue_id in zip(known.checks, ids, strict=True)
    ]
    labelled = [report for report in reports if report.labelled]
    labelled.sort(key=lambda report: queues[report.queue].digest == run.digest)
    return reports, labelled[-1] if labelled else None


def judged_criteria(run: Run) -> list[Criterion]:
    return [one for one in run.criteria if not one.deterministic]


def judged_criterion(run: Run, name: str) -> Criterion:
    scored = run.criterion(name)
    if run.state != RunState.COMPLETE:
        raise Conflict(f"Run '{run.name}' is {run.state}. A judge is checked on a complete run.")
    if scored is None or scored.deterministic:
        known = examples([one.name for one in judged_criteria(run)]) or "none"
        raise NotFound(f"No judge scored '{name}' in run '{run.name}' (judged: {known}).")
    if scored.bounds is None:
        raise Refusal(
            f"'{name}' is a number with no declared scale, so it cannot be set beside people's "
            f"scores. {how_to_give_a_scale(name)}."
        )
    return scored


def policy_or_defaults(session: Session, run: Run) -> Policy:
    for purpose in ("release", "compare"):
        try:
            return stored_policy(session, run.project, purpose).parse(purpose)
        except NotFound:
            continue
    return Policy.model_validate({"rules": []})


def _report(check: Check, opened_at: datetime, policy: Policy) -> CheckReport:
    facts = check.facts
    sample = facts.sample
    drawn = [tally for tally in sample.drawn if tally.round <= check.round]
    return CheckReport(
        queue=sample.queue_id,
        name=sample.name,
        run=facts.run,
        local=sample.local,
        opened_at=opened_at,
        fresh=facts.fresh,
        attempt=facts.attempt,
        round=check.round,
        drawn=sum(tally.count for tally in drawn),
        labelled=sum(one.count for one in drawn if None not in (one.judged, one.value)),
        outcome=check.outcome,
        agreement=check.agreement,
        separation=check.separation,
        tells_apart=check.tells_apart,
        _check=check,
        _policy=policy,
    )


def _in_a_sentence(known: Standing, reports: list[CheckReport], bar: float) -> tuple[Status, str]:
    def found(report: CheckReport) -> str:
        agreement = report.agreement
        return (
            f"on run “{report.run}” its agreement with people was {percent(agreement.estimate)} "
            f"({span(agreement, 'share')} at {level(agreement.confidence)})"
        )

    fresh = [one for one in reports if one.fresh and one.labelled]
    passed = [one for one in fresh if one.outcome == Outcome.PASSED]
    if known.largest:
        return "checked", (
            f"The judge is checked: {found(passed[-1])}, which is at least {percent(bar)}, "
            "and it told passes from fails."
        )
    if known.set_back_by:
        last = next(one for one in reports if one.queue == known.set_back_by.facts.sample.queue_id)
        why = f"{found(last)}, which is below {percent(bar)}."
        if last.outcome != Outcome.BELOW_BAR:
            why = f"on run “{last.run}” it passed good or bad answers at another rate than before."
        if passed:
            return "withdrawn", f"The judge's check is withdrawn: {why}"
        return "below_bar", f"The judge is below the bar: {why}"
    if not fresh:
        stale = any(one.labelled for one in reports)
        why = "it may be tuned on the labelled cases" if stale else "nobody has labelled a sample"
        return "not_checked", f"The judge is not checked: {why}."
    why = f"which is too wide to tell if it reaches {percent(bar)}"
    if fresh[-1].outcome == Outcome.PASSED:
        why = "but that sample was opened to decide a release, and not to check the judge"
    elif (fresh[-1].agreement.lower or 0) >= bar:
        why = "but nothing shows that it tells passes from fails"
    return "not_checked", f"The judge is not checked yet: {found(fresh[-1])}, {why}."


def _notes(scored: Criterion, reports: list[CheckReport], *, checked: bool) -> list[str]:
    notes = []
    if not checked and any(one.labelled and not one.fresh for one in reports):
        notes.append(
            "This version of the judge is newer than some labels that it is shown against. "
            "A rubric tuned on them agrees with them too well, so it needs a fresh sample "
            "before it counts as validated."
        )
    if scored.numeric:
        notes.append(
            "This judge gives a number. A check cannot show that its scale holds on another run, "
            "so each run needs a sample of its own."
        )
    if not (scored.judge and scored.judge_version):
        notes.append(
            "This judge has no name or no version, so a check holds only for this run and for "
            "comparisons with it."
        )
    return notes
