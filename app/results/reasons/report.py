"""Why a run's answers fail on one criterion, in the whole suite or in one segment."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.errors import Refusal
from secondread.app.files.settings import Settings
from secondread.app.models import (
    AddedReason,
    Item,
    ItemValue,
    Label,
    Run,
    RunState,
    Sample,
)
from secondread.app.queues.blindfold import Blindfold
from secondread.app.results.evidence.facts import RuleFacts, SampleFacts
from secondread.app.results.evidence.for_rules import human_facts
from secondread.app.results.evidence.for_segments import DrawnCase, SegmentReader
from secondread.app.results.evidence.looks import Look, width
from secondread.app.results.evidence.rule_segments import gather_rule
from secondread.app.results.evidence.segment_values import segment_where, values_of
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.policy.schema import HumanMetric
from secondread.app.results.policy.versions import confidence_of, stored_policy
from secondread.app.results.reasons.shares import DrawnStratum, Failures, change_of
from secondread.app.runs.criterion_defaults import usual_criterion
from secondread.app.runs.people_conditions import PeopleOn
from secondread.app.runs.queries import find_run, runs_of
from secondread.app.runs.segments import Segment
from secondread.app.runs.suite import Suite, select_draws
from secondread.app.wording import NOT_GIVEN

# With no baseline named, the latest of this many earlier runs that has a sample is taken.
RUNS_LOOKED_BACK = 10


class ReasonQuery(Settings):
    criterion: str | None = None
    # The segment: cases whose metadata has this value in this field.
    field: str = ""
    value: str = ""
    baseline: str | None = None


@dataclass(frozen=True)
class ReasonShare:
    reason: str
    share: stats.Interval
    # The sample's failed cases that were given it.
    cases: int
    change: stats.Interval | None


@dataclass(frozen=True)
class ReasonReport:
    run: str
    criterion: str
    baseline: str | None = None
    # The share that fails. None until people have labelled a random sample.
    failing: stats.Interval | None = None
    read: int = 0
    failed: int = 0
    unexplained: int = 0
    reasons: tuple[ReasonShare, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def criterion_to_explain(run: Run, named: str | None) -> str:
    if named:
        return named
    asked = PeopleOn(run, None, with_local=True).criteria("verdict")
    usual = usual_criterion(run)
    return usual if usual in asked or not asked else asked[0]


def reason_report(
    session: Session, run: Run, question: ReasonQuery, blindfold: Blindfold | None = None
) -> ReasonReport:
    """Commonest reason first. With no blindfold it is a command's, and local samples count too."""
    named = find_run(session, run.project, question.baseline) if question.baseline else None
    if blindfold and blindfold.hides_figures(run, named):
        raise blindfold.refusal()
    criterion = criterion_to_explain(run, question.criterion)
    reader = _Reader(session, criterion, question, with_local=blindfold is None)
    try:
        if run.state == RunState.COMPLETE:
            reader.segment_in(run)
    except Refusal as refusal:
        lacking = f"No case of run '{run.name}' has {question.field} = {question.value}."
        raise Refusal(lacking if question.value else refusal.message) from refusal
    now = reader.failures(run)
    if now is None:
        return ReasonReport(run.name, criterion)
    baseline = before = None
    for earlier in [named] if named else _earlier_runs(session, run):
        hidden = blindfold and blindfold.hides_figures(earlier)
        if not hidden and (before := reader.failures(earlier)):
            baseline = earlier.name
            break
    counts = Counter(reason for reasons in now.failed for reason in reasons)
    gone = {reason for reasons in before.failed for reason in reasons} if before else set()
    shares = [
        ReasonShare(
            reason=reason,
            share=now.share_of(reason),
            cases=counts[reason],
            change=change_of(reason, now, before) if before else None,
        )
        for reason in sorted({*counts, *gone})
    ]
    return ReasonReport(
        run=run.name,
        criterion=criterion,
        baseline=baseline,
        failing=now.share(),
        read=sum(stratum.passed for stratum in now.strata) + len(now.failed),
        failed=len(now.failed),
        unexplained=now.failed.count(frozenset()),
        reasons=tuple(sorted(shares, key=lambda one: -(one.share.estimate or 0))),
    )


def _earlier_runs(session: Session, run: Run) -> list[Run]:
    earlier = runs_of(run.project).where(Run.id < run.id, Run.digest != run.digest)
    return list(session.scalars(earlier.limit(RUNS_LOOKED_BACK)))


def _last_finished_round(sample: SampleFacts) -> int:
    """The last that has all its labels, or else the first."""
    unfinished = [tally.round for tally in sample.tallies if tally.wanted]
    return max(1, min(unfinished) - 1) if unfinished else sample.round


def _subject(facts: RuleFacts) -> tuple[str, str | None]:
    """The type of question, and the cases that it is asked of."""
    return facts.question, facts.segment.digest if facts.segment else None


@dataclass(frozen=True)
class _Reader:
    session: Session
    criterion: str
    question: ReasonQuery
    with_local: bool

    def segment_in(self, run: Run) -> Segment | None:
        """With a field and no value, it is the cases that have any."""
        field = self.question.field.strip()
        if not field:
            return None
        if self.question.value.strip() == NOT_GIVEN:
            if all(one.value for one in values_of(self.session, Suite(run), field)):
                raise Refusal(f"every case has a value for '{field}'")
            return Segment.of({field: [None]})
        if value := self.question.value.strip():
            return segment_where(self.session, Suite(run), {field: [value]})[0]
        values = values_of(self.session, Suite(run), field)
        return Segment.of({field: [one.value for one in values if one.value]})

    def failures(self, run: Run) -> Failures | None:
        """From the look that the decision shows, or else the sample that says most.

        Any may be chosen, because all looks hold at once.
        """
        if run.state != RunState.COMPLETE:
            return None
        try:
            segment = self.segment_in(run)
        except Refusal:
            return None
        suite = Suite(run, None, self.criterion)
        people = HumanMetric(id=self.criterion, type="human_rate", criterion=self.criterion)
        whole = human_facts(self.session, suite, people, with_local=self.with_local)
        reader = SegmentReader(self.session, suite, whole)
        facts = reader.facts(segment) if segment else whole
        rounds = [(one, _last_finished_round(one)) for one in facts.samples]
        if facts.samples and (shown := self._look_of_the_decision(run, facts)) and shown.sample:
            rounds = [(shown.sample, shown.round)]
        looks = [
            self._look(suite, one, number, reader.cases_of(one.id, segment))
            for one, number in rounds
        ]
        read = [look for look in reversed(looks) if look.share().estimate is not None]
        return min(read, key=lambda look: width(look.share()), default=None)

    def _look_of_the_decision(self, run: Run, facts: RuleFacts) -> Look | None:
        """That of the project's first rule on people's verdicts on these cases, if it has one."""
        try:
            policy = stored_policy(self.session, run.project, "release").parse("release")
            for rule in policy.rules_for("release"):
                human = policy.human_metric(rule)
                criterion = human.criterion if human else rule.metric
                if criterion != self.criterion or rule.max_failures is not None:
                    continue
                if rule.is_segmented != bool(facts.segment):
                    continue
                for own, known in gather_rule(
                    self.session, policy, rule, Suite(run), with_local=self.with_local
                ):
                    if known.samples and _subject(known) == _subject(facts):
                        return read_rule(policy, own, known).look
        except Refusal:
            pass
        return None

    def _look(
        self, suite: Suite, sample: SampleFacts, last_round: int, drawn: list[DrawnCase]
    ) -> Failures:
        reasons = self._reasons(suite, self.session.get_one(Sample, sample.id))
        values: dict[int, list[float | None]] = defaultdict(list)
        failed: dict[int, list[frozenset[str]]] = defaultdict(list)
        for case in drawn:
            if case.row.round <= last_round:
                values[case.row.stratum].append(case.row.value)
                if case.row.value == 0:
                    failed[case.row.stratum].append(frozenset(reasons[case.key]))
        strata = [
            DrawnStratum(
                size=band.size,
                passed=values[place].count(1),
                missing=values[place].count(None),
                failed=failed[place],
            )
            for place, band in enumerate(sample.strata)
        ]
        level = confidence_of(self.session, suite.run.project, "release")
        return Failures(strata, sample.confidence(level, last_round), sample.is_census)

    def _reasons(self, suite: Suite, sample: Sample) -> dict[str, set[str]]:
        """By case id."""
        found: dict[str, set[str]] = defaultdict(set)
        failed = select_draws(sample, Item.case_key).where(ItemValue.value == 0)
        labels = failed.join(Label, Label.item_id == Item.id).where(Label.standing)
        for key, pairs in self.session.execute(labels.add_columns(Label.reasons)):
            found[key].update(why for name, why in pairs or () if name == suite.criterion)
        added = failed.join(AddedReason, AddedReason.identity == Item.identity).where(
            AddedReason.project_id == suite.run.project_id, AddedReason.criterion == suite.criterion
        )
        for key, reason in self.session.execute(added.add_columns(AddedReason.reason)):
            found[key].add(reason)
        return found
