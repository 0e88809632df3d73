"""Why a run's answers fail on one criterion, in the whole suite or in one segment."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.errors import Refusal
from secondread.app.files.settings import Settings
from secondread.app.models import (
    AddedReason,
    Case,
    Draw,
    Item,
    ItemValue,
    Label,
    Run,
    RunState,
    Sample,
)
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.known_cases import strata_by_case
from secondread.app.queues.strata import BandKind, strata_of
from secondread.app.results.evidence import queries
from secondread.app.results.evidence.looks import width
from secondread.app.results.evidence.run_summaries import of_finished_runs
from secondread.app.results.policy.versions import confidence_of
from secondread.app.results.reasons.shares import DrawnStratum, Failures, change_of
from secondread.app.runs.case_filter import CaseFilter
from secondread.app.runs.people_conditions import PeopleOn
from secondread.app.runs.queries import find_run, runs_of
from secondread.app.runs.suite import Suite, select_draws
from secondread.app.runs.usual_criterion import usual_criterion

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
    segment = CaseFilter(criterion=criterion, field=question.field, value=question.value)
    reader = _Reader(session, segment, with_local=blindfold is None)
    if not reader.has_cases(run):
        raise Refusal(f"No case of run '{run.name}' has {question.field} = {question.value}.")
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


@dataclass(frozen=True)
class _Reader:
    session: Session
    segment: CaseFilter
    with_local: bool

    def has_cases(self, run: Run) -> bool:
        inside = select(Case.key).where(Case.run_id == run.id, *self.segment.conditions(run))
        return not self.segment.field or self.session.scalar(inside.limit(1)) is not None

    def failures(self, run: Run) -> Failures | None:
        """By the narrowest look. All looks hold at once, as they do for a decision."""
        if run.state != RunState.COMPLETE:
            return None
        suite = Suite(run, None, self.segment.criterion)
        samples = queries.numbered_samples(
            self.session, suite, "verdict", with_local=self.with_local
        )
        looks = [look for sample in samples for look in self._looks(suite, *sample)]
        read = [look for look in reversed(looks) if look.share().estimate is not None]
        return min(read, key=lambda look: width(look.share()), default=None)

    def _looks(self, suite: Suite, sample: Sample, number: int) -> Iterator[Failures]:
        facts = queries.sample_facts(self.session, sample, number, suite)
        inside = self.segment.conditions(suite.run)
        sizes = self._sizes(suite, sample, inside)
        if not any(sizes):
            return
        reasons = self._reasons(suite, sample)
        columns = (Draw.stratum, Draw.round, Item.identity, ItemValue.value)
        drawn = self.session.execute(suite.select_sample(sample, *columns).where(*inside)).all()
        level = confidence_of(self.session, suite.run.project, "release")
        for last_round in range(1, sample.round + 1):
            values: dict[int, list[float | None]] = defaultdict(list)
            failed: dict[int, list[frozenset[str]]] = defaultdict(list)
            for stratum, round_number, identity, value in drawn:
                if round_number <= last_round:
                    values[stratum].append(value)
                    if value == 0:
                        failed[stratum].append(frozenset(reasons[identity]))
            strata = [
                DrawnStratum(
                    size=size,
                    passed=values[place].count(1),
                    missing=values[place].count(None),
                    failed=failed[place],
                )
                for place, size in enumerate(sizes)
            ]
            yield Failures(strata, facts.confidence(level, last_round), facts.is_census)

    def _sizes(self, suite: Suite, sample: Sample, inside: list[ColumnElement[bool]]) -> list[int]:
        """The segment's cases in each stratum."""
        bands = strata_of(sample)
        if not inside:
            return [band.size for band in bands]

        def count() -> list[int]:
            keys = set(self.session.scalars(suite.select(Case.key).where(*inside)))
            places = strata_by_case(self.session, sample)
            counts = Counter(places[key] for key in keys & places.keys())
            unanswered = suite.select(func.count(), answered=False).where(~Case.answered, *inside)
            # Where groups are counted this may be too many, which only widens the interval.
            most = self.session.scalar(unanswered) or 0
            return [
                min(band.size, most) if band.kind == BandKind.UNANSWERED else counts[place]
                for place, band in enumerate(bands)
            ]

        name = f"segment of {sample.id} {(self.segment.field, self.segment.value)}"
        return list(of_finished_runs(self.session, name, [suite], count))

    def _reasons(self, suite: Suite, sample: Sample) -> dict[int, set[str]]:
        """By the case's identity."""
        found: dict[int, set[str]] = defaultdict(set)
        failed = select_draws(sample, Item.identity).where(ItemValue.value == 0)
        labels = failed.join(Label, Label.item_id == Item.id).where(Label.standing)
        for identity, pairs in self.session.execute(labels.add_columns(Label.reasons)):
            found[identity].update(why for name, why in pairs or () if name == suite.criterion)
        added = failed.join(AddedReason, AddedReason.identity == Item.identity).where(
            AddedReason.project_id == suite.run.project_id, AddedReason.criterion == suite.criterion
        )
        for identity, reason in self.session.execute(added.add_columns(AddedReason.reason)):
            found[identity].add(reason)
        return found
