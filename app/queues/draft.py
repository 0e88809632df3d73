"""A queue that could be opened: everything is checked and drawn, and nothing is stored."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from secrets import token_hex

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.models import (
    Case,
    Project,
    QueueKind,
    Reviewer,
    Run,
    Source,
)
from secondread.app.questions import Question
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.carried_labels import Terms, carried_items, terms_of
from secondread.app.queues.coverage import (
    boost_notices,
    check_capacity,
    draw_overlap,
    quotas_could_strand,
)
from secondread.app.queues.group_picks import picked_cases
from secondread.app.queues.known_cases import Known, notices_of, set_apart
from secondread.app.queues.new_settings import coverage_notices, settings_for
from secondread.app.queues.queries import samples_on
from secondread.app.queues.reserve import last_reserved
from secondread.app.queues.resolvers import (
    lacks_resolver,
    resolver_notices,
)
from secondread.app.queues.reviewers import name_reviewers
from secondread.app.queues.sampling import (
    Drawn,
    SamplePlan,
    criterion_notices,
    draw_rounds,
    in_serving_order,
    pick_cases,
    plan_sample,
)
from secondread.app.queues.settings import QueueSettings, settings_of
from secondread.app.queues.shown_fields import check_shown_fields
from secondread.app.queues.spec import QueueSpec
from secondread.app.runs.identity import digest_of
from secondread.app.runs.queries import find_run
from secondread.app.runs.segments import Segment, members
from secondread.app.runs.suite import Suite, SuiteCase
from secondread.app.wording import counted


@dataclass(frozen=True)
class DraftSample:
    question: Question
    plan: SamplePlan
    draws: list[Drawn]
    # What the draw was from: the suite's cases, or its groups if it has any.
    total: int
    # The later steps of a sample that runs until decided.
    ahead: list[Drawn]
    known: Known
    # Both are None for a sample of the whole suite.
    segment: Segment | None
    segment_digest: str | None


@dataclass(frozen=True)
class Draft:
    """A queue that could be opened. Its seed is new each time, so a draft predicts no draw."""

    spec: QueueSpec
    suite: Suite
    source: Source
    settings: QueueSettings
    reviewers: list[Reviewer]
    seed: str
    samples: list[DraftSample]
    cases: list[SuiteCase]
    overlap: set[str]
    notices: list[str]

    @property
    def cases_by_due(self) -> Counter[int]:
        plain = Counter({self.settings.due: len(self.cases) - len(self.overlap)})
        return plain + Counter({self.settings.most_due: len(self.overlap)})

    @property
    def labels_due(self) -> int:
        return sum(due * count for due, count in self.cases_by_due.items())


def draft_queue(
    session: Session,
    project: Project,
    spec: QueueSpec,
    *,
    blindfold: Blindfold | None = None,
    local: bool = False,
    seed: str | None = None,
    segments: Mapping[tuple[str, str], Sequence[Segment]] | None = None,
) -> Draft:
    """Check a queue's settings and draw its cases, storing nothing.

    No user can give the `seed`, which would let them choose the sample. The demo does.
    `segments` are those that get a sample of their own, by criterion and type of question.
    """
    source = Source.LOCAL if local else Source.VENDOR if spec.vendor_annotators else Source.MEMBERS
    suite = suite_of(session, project, spec)
    reviewers = name_reviewers(session, spec, source)
    settings = settings_for(spec, project, source, len(reviewers))
    check_shown_fields(session, suite.run, settings.show)
    notices = coverage_notices(spec, settings, reviewers)
    if not settings.can_split and lacks_resolver(session, settings, reviewers):
        notices.append(
            "Everyone who may adjudicate is a reviewer, and nobody resolves a case that they "
            "labelled. Some routed cases may have to wait for another admin."
        )
    seed = seed or token_hex(16)
    total = suite.total(session)
    samples = []
    if spec.kind == QueueKind.MEASUREMENT:
        _check_size(spec, total)
        for question in settings.questions:
            scored = replace(suite, criterion=question.name)
            _check_reading(session, scored, settings.apart[question.name], local)
            notices += criterion_notices(scored)
            terms = terms_of(session, spec, scored, source, settings, reviewers)
            named = (segments or {}).get((question.name, question.type), [])
            samples += _draft_samples(session, spec, scored, terms, seed, named)
        notices += known_notices(samples)
        if suite.is_grouped:
            notices.append(
                f"The cases form {counted(samples[0].total, 'group')}, and a sample takes at most "
                "one case from each."
            )
        cases = in_serving_order(seed, (drawn for sample in samples for drawn in sample.draws))
    else:
        visible = (blindfold or Blindfold()).shows_case()
        if spec.filter and blindfold and blindfold.hides_figures(suite.run):
            notices.append("The filter left out the cases that you are still blind to.")
        cases = _some(pick_cases(session, spec, suite, visible, seed))
    if spec.budget and spec.budget < len(cases):
        raise Refusal(f"budget: the first step alone has {counted(len(cases), 'case')}.")
    if not cases:
        notices.append("No case is left to read.")
    elif spec.size and len(cases) < spec.size:
        notices.append(f"Only {len(cases):,} cases can be labelled, so the queue holds them all.")
    overlap = overlap_of(session, spec, suite.run, [case.key for case in cases], seed)
    draft = Draft(spec, suite, source, settings, reviewers, seed, samples, cases, overlap, notices)
    if not local:
        notices += resolver_notices(session, settings, reviewers, [c.fingerprint for c in cases])
        quotas = [reviewer.quota for reviewer in reviewers]
        check_capacity(draft.cases_by_due, quotas)
        notices.extend(boost_notices(settings.coverage, draft.cases_by_due, quotas))
        if overlap and quotas_could_strand(settings.most_due, draft.labels_due, quotas):
            settings.overlap_first = True
            cases.sort(key=lambda case: case.key not in overlap)
            if spec.num_annotators_per_item.min:
                notices.append("With quotas this tight, the overlap sample goes before `min`.")
    return draft


def known_notices(samples: list[DraftSample]) -> list[str]:
    return notices_of({one.question.name: one.known for one in samples if one.segment is None})


def _draft_samples(
    session: Session,
    spec: QueueSpec,
    suite: Suite,
    terms: Terms,
    seed: str,
    segments: Sequence[Segment],
) -> list[DraftSample]:
    """The whole suite's sample on one criterion, and then each segment's."""
    picks = {one: picked_cases(session, suite, seed, one) for one in [None, *segments]}
    _some(picks[None][0])
    every = [case for answered, _ in picks.values() for case in answered]
    carried = carried_items(session, suite, every, terms) if spec.carry else {}
    # No judge may have scored a segment, so only the whole suite can insist on being guided.
    unbound = spec if spec.draw == "uniform" else spec.model_copy(update={"draw": None})
    samples = []
    for segment, (answered, total) in picks.items():
        rest, known = set_apart(answered, carried)
        plan = plan_sample(unbound if segment else spec, suite, rest, total, known.strata)
        last = last_reserved(plan.schedule, spec.budget) if spec.budget else 1
        draws = draw_rounds(seed, plan, rest, 1, last)
        samples.append(
            DraftSample(
                question=terms.settings.question,
                plan=plan,
                draws=[drawn for drawn in draws if drawn.round == 1],
                total=total,
                ahead=[drawn for drawn in draws if drawn.round > 1],
                known=known,
                segment=segment,
                segment_digest=digest_of(members(session, suite, segment)) if segment else None,
            )
        )
    return samples


def suite_of(session: Session, project: Project, spec: QueueSpec) -> Suite:
    run = find_run(session, project, spec.run)
    baseline = find_run(session, project, spec.baseline) if spec.baseline else None
    if baseline is run:
        raise Refusal("baseline: a run cannot be compared with itself.")
    suite = Suite(run, baseline, spec.criterion)
    check_complete(suite)
    return suite


def check_complete(suite: Suite) -> None:
    if one := suite.unfinished:
        raise Refusal(f"Run '{one.name}' is {one.state}. Only a complete run can be reviewed.")


def _check_size(spec: QueueSpec, total: int) -> None:
    if spec.size and spec.size > total:
        raise Refusal(f"sample: {spec.size:,} is more than the suite's {counted(total, 'case')}.")


def _some(cases: list[SuiteCase]) -> list[SuiteCase]:
    if not cases:
        raise Refusal("There is no case with an answer to put in this queue.")
    return cases


def _check_reading(session: Session, suite: Suite, settings: QueueSettings, local: bool) -> None:
    if not settings.can_split:
        return
    for other in samples_on(
        session, suite.run, None, settings.question.name, "verdict", local=local
    ):
        if settings_of(other.queue).majority != settings.majority:
            reading = "unanimous" if settings.majority else "majority"
            raise Refusal(
                f"reading: queue '{other.queue.name}' reads these answers as {reading}, and all "
                "of a run's pass/fail measurement queues on one criterion are read the same way."
            )


def overlap_of(session: Session, spec: QueueSpec, run: Run, keys: list[str], seed: str) -> set[str]:
    sample = spec.num_annotators_per_item.overlap_sample
    if sample is None:
        return set()
    values = {}
    if sample.stratify_by:
        rows = session.execute(select(Case.key, Case.fields).where(Case.run_id == run.id))
        values = {key: fields.get(sample.stratify_by) for key, fields in rows}
    fallback = seed if spec.random_seed is None else spec.random_seed
    return draw_overlap(sample, ((key, values.get(key)) for key in keys), fallback)
