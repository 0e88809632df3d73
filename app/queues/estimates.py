"""What a queue's settings will cost in labels, quickly enough to follow a form as it is filled."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlalchemy import true
from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.models import Project, QueueKind, Reviewer, Source
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.carried_labels import carried_items, terms_of
from secondread.app.queues.coverage import boost_notices, check_capacity
from secondread.app.queues.draft import overlap_of, suite_of
from secondread.app.queues.group_picks import picked_cases
from secondread.app.queues.known_cases import Known, notices_of, set_apart
from secondread.app.queues.new_settings import (
    can_boost,
    coverage_notices,
    reviewers_needed,
    settings_for,
)
from secondread.app.queues.reviewers import name_reviewers
from secondread.app.queues.sampling import pick_cases
from secondread.app.queues.settings import QueueSettings
from secondread.app.queues.spec import QueueSpec
from secondread.app.runs.suite import Suite, SuiteCase

# A larger run's cases are not read: its counts stand in for them.
MOST_CASES_READ = 10_000
PER_UNKNOWN = 1_000


@dataclass(frozen=True)
class Cost:
    # Before any boost.
    cases_by_due: Counter[int]
    most_boosted: int
    exact: bool
    # If not, the figures are for each `PER_UNKNOWN` cases.
    cases_known: bool
    notices: list[str]

    @property
    def cases(self) -> int:
        return self.cases_by_due.total()

    @property
    def labels(self) -> int:
        return sum(due * count for due, count in self.cases_by_due.items())


def cost_of(session: Session, project: Project, spec: QueueSpec, blindfold: Blindfold) -> Cost:
    suite = suite_of(session, project, spec)
    source, settings, reviewers = _who_reads(session, project, spec)
    needed = reviewers_needed(spec, project)
    notices = coverage_notices(spec, settings, reviewers)

    keys = _keys(session, spec, suite, blindfold)
    known = _case_count(spec, suite) if keys is None else len(keys)
    if known and spec.kind == QueueKind.MEASUREMENT and suite.run.case_count <= MOST_CASES_READ:
        parts = _set_apart(session, spec, suite, source, settings, reviewers)
        known = min(known, len({case.key for rest, _ in parts.values() for case in rest}))
        notices += notices_of({name: spared for name, (_, spared) in parts.items()})
    cases = PER_UNKNOWN if known is None else known
    overlap = spec.num_annotators_per_item.overlap_sample
    in_overlap = overlap.size_among(cases) if overlap and cases else 0
    if keys:
        in_overlap = len(overlap_of(session, spec, suite.run, keys, seed=""))
    by_due = Counter({settings.due: cases - in_overlap}) + Counter({settings.most_due: in_overlap})

    if len(reviewers) < needed > 1:
        notices.append(f"These settings need at least {needed} reviewers.")
    elif reviewers and known:
        quotas = [reviewer.quota for reviewer in reviewers]
        try:
            check_capacity(by_due, quotas)
            notices += boost_notices(settings.coverage, by_due, quotas)
        except Refusal as refusal:
            notices.append(refusal.message)
    boosted = sum(
        (settings.due_count(due, boosted=True) - due) * count
        for due, count in by_due.items()
        if can_boost(settings, due)
    )
    guessed = suite.baseline or (overlap and overlap.stratify_by)
    return Cost(
        cases_by_due=by_due,
        most_boosted=boosted,
        exact=keys is not None or not guessed,
        cases_known=known is not None,
        notices=notices,
    )


class Carry(NamedTuple):
    """Of one criterion's cases."""

    carried: int
    left: int


def carry_of(session: Session, project: Project, spec: QueueSpec) -> dict[str, Carry]:
    """By criterion, for those of which this queue would carry labels. None of a large run's."""
    suite = suite_of(session, project, spec)
    if spec.kind != QueueKind.MEASUREMENT or suite.run.case_count > MOST_CASES_READ:
        return {}
    parts = _set_apart(session, spec, suite, *_who_reads(session, project, spec))
    return {
        name: Carry(len(known.carried), len(rest))
        for name, (rest, known) in parts.items()
        if known.carried
    }


def _who_reads(
    session: Session, project: Project, spec: QueueSpec
) -> tuple[Source, QueueSettings, list[Reviewer]]:
    """A form may name too few reviewers yet, or none."""
    source = Source.VENDOR if spec.vendor_annotators else Source.MEMBERS
    named = spec.reviewers or spec.vendor_annotators
    reviewers = name_reviewers(session, spec, source) if named else []
    count = max(len(reviewers), reviewers_needed(spec, project))
    return source, settings_for(spec, project, source, count), reviewers


def _set_apart(
    session: Session,
    spec: QueueSpec,
    suite: Suite,
    source: Source,
    settings: QueueSettings,
    reviewers: list[Reviewer],
) -> dict[str, tuple[list[SuiteCase], Known]]:
    """By criterion, the cases that are left to read, and those that are carried or tied."""
    parts = {}
    for question in settings.questions:
        scored = replace(suite, criterion=question.name)
        cases, _ = picked_cases(session, scored, "cost")
        carried = {}
        # Which labels are carried depends on who reads, so none is until someone is chosen.
        if spec.carry and reviewers:
            terms = terms_of(session, spec, scored, source, settings, reviewers)
            carried = carried_items(session, scored, cases, terms)
        parts[question.name] = set_apart(cases, carried)
    return parts


def _keys(session: Session, spec: QueueSpec, suite: Suite, hidden: Blindfold) -> list[str] | None:
    """How many cases a judge failed, or a filter matches, is not for a blind reviewer to know."""
    unread = suite.run.case_count > MOST_CASES_READ or hidden.hides_figures(*suite.runs)
    if unread or spec.kind == QueueKind.MEASUREMENT:
        return None
    visible = hidden.shows_case() if hidden else true()
    return [case.key for case in pick_cases(session, spec, suite, visible, seed="cost")]


def _case_count(spec: QueueSpec, suite: Suite) -> int | None:
    if spec.cases is not None:
        return len(set(spec.cases))
    if spec.filter or spec.kind == QueueKind.FLAGGED:
        return None
    available = min(run.answered_count for run in suite.runs)
    if not available and spec.kind == QueueKind.ANNOTATION:
        available = suite.run.case_count - suite.run.error_count
    return min(available, spec.size or spec.budget or available)
