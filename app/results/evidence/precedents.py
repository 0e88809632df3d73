"""What people said of other answers: a judge's checks, and samples of runs much like this one."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app.labels.stranded_samples import Stranding, stranding_of
from secondread.app.memory import remembered
from secondread.app.models import Account, Criterion, Queue, Reviewer, Run, RunState
from secondread.app.results.evidence import queries
from secondread.app.results.evidence.facts import AlikeFacts, Bounds, CheckFacts
from secondread.app.results.evidence.history_version import of_history
from secondread.app.results.evidence.queries import ScoredRun
from secondread.app.results.evidence.sample_index import Listed, listed_samples, sample_of
from secondread.app.results.evidence.shared_answers import sharing_most
from secondread.app.results.evidence.stored_checks import CheckReader, Reading, Scores, StoredCheck
from secondread.app.runs.suite import Suite

# The samples on the criterion that ask one type of question, with their numbers.
Samples = Callable[[str], list[tuple[Listed, int]]]


def judge_checks(session: Session, criterion: Criterion, *, with_local: bool) -> list[CheckFacts]:
    """Every sample on answers that this judge scored, in the order in which they count."""
    suite = Suite(criterion.run, None, criterion.name)
    read = partial(_checks, session, [criterion], None, _samples(session, suite, with_local))
    return list(of_history(session, ("checks", with_local), suite, read))


def precedents_of(
    session: Session, suite: Suite, question: str, *, with_local: bool
) -> tuple[list[CheckFacts], list[AlikeFacts]]:
    """The checks of the suite's judge and, if it has any, the samples of runs much like it.

    Each check says which of its rounds came before these answers.
    """

    def read() -> tuple[list[CheckFacts], list[AlikeFacts]]:
        samples = _samples(session, suite, with_local)
        checks = _checks(session, suite.criteria, _first_stored(session, suite), samples)
        return checks, _alike_runs(session, suite, samples(question)) if checks else []

    checks, alike = of_history(session, ("precedents", question, with_local), suite, read)
    return list(checks), list(alike)


def _samples(session: Session, suite: Suite, with_local: bool) -> Samples:
    on = (suite.run.project, suite.criterion or "")
    return cache(partial(listed_samples, session, *on, with_local=with_local))


def _first_stored(session: Session, suite: Suite) -> datetime:
    # Importing the same answers again does not bring them a newer check.
    first_stored = select(func.min(Run.created_at))
    return max(
        session.scalar(first_stored.where(Run.answers_digest == run.answers_digest))
        or run.created_at
        for run in suite.runs
    )


def _checks(
    session: Session, criteria: list[Criterion], stored: datetime | None, asking: Samples
) -> list[CheckFacts]:
    """An unversioned judge's check on either run of a comparison covers both."""
    name = criteria[0].name
    bounds = criteria[0].bounds
    if bounds is None:
        return []
    scored: dict[str | None, list[ScoredRun]] = defaultdict(list)
    born: dict[int, datetime] = {}
    for criterion in criteria:
        uses = queries.same_judge(session, criterion)
        for use in uses:
            if use.bounds == bounds and use.status == RunState.COMPLETE:
                scored[use.digest].append(use)
                born.setdefault(use.id, uses[0].created_at)
    samples = asking(criteria[0].question_type)
    samples = [(listed, number) for listed, number in samples if listed.digest in scored]
    runs = [_own_or_first(listed, scored[listed.digest]) for listed, _ in samples]
    pairs = [(one, Scores(run, name, bounds)) for (one, _), run in zip(samples, runs, strict=True)]
    readings = CheckReader(session, pairs).read()
    short_handed = set(
        session.scalars(select(Reviewer.queue_id).join(Account).where(~Account.active))
    )
    checks = []
    for (listed, number), run, memo in zip(samples, runs, readings, strict=True):
        stranding = None
        # Deactivating a reviewer is no change to the queue, and matters where advice may name it.
        if listed.queue_id in short_handed and (listed.wanted or listed is samples[-1][0]):
            stranding = stranding_of(session, sample_of(session, listed).queue)
        fresh = listed.opened_at >= born[run.id]
        rounds_before = _rounds_before(stored, listed, memo.reading)
        rest = (listed.name, number, stranding, run.name, bounds, fresh, rounds_before)
        # The same object each time, so that its digest is not worked out again.
        key = (memo.name, memo.version, rest)
        checks.append(remembered(key, partial(_as_check, memo, *rest)))
    return checks


def _as_check(
    memo: StoredCheck,
    name: str,
    number: int,
    stranding: Stranding | None,
    run: str,
    bounds: Bounds,
    fresh: bool,
    rounds_before: int,
) -> CheckFacts:
    reading = memo.reading
    return CheckFacts(
        sample=replace(reading.sample, name=name, number=number, stranding=stranding),
        run=run,
        bounds=bounds,
        cells=reading.cells,
        bands=reading.bands,
        fresh=fresh,
        rounds_before=rounds_before,
        memo=memo,
    )


def _own_or_first(listed: Listed, runs: list[ScoredRun]) -> ScoredRun:
    return next((run for run in runs if run.id == listed.run_id), runs[0])


def _rounds_before(stored: datetime | None, listed: Listed, reading: Reading) -> int:
    if stored is None or listed.opened_at >= stored:
        return 0
    later = [round_number for round_number, time in reading.last_labels if time >= stored]
    return min(later, default=reading.sample.round + 1) - 1


def _alike_runs(
    session: Session, suite: Suite, samples: list[tuple[Listed, int]]
) -> list[AlikeFacts]:
    """The sampled runs that have over half of this run's answers, and so for their baselines."""
    sampled = [(listed, number, _runs_in_place_of(suite, listed)) for listed, number in samples]
    for side, run in enumerate(suite.runs):
        sharing = sharing_most(session, run, {runs[side].id for *_, runs in sampled})
        sampled = [one for one in sampled if one[2][side].id in sharing]
    readings = CheckReader(session, [(listed, None) for listed, *_ in sampled]).read()
    found: dict[tuple[str | None, ...], AlikeFacts] = {}
    for (listed, number, runs), memo in zip(sampled, readings, strict=True):
        sample = replace(memo.reading.sample, name=listed.name, number=number)
        if runs[0].digest != listed.digest:
            turned = [replace(one, value=one.value and -one.value) for one in sample.tallies]
            sample = replace(sample, tallies=turned)
        digests = tuple(run.digest for run in runs)
        found.setdefault(digests, AlikeFacts(runs[0].name, [], memo)).samples.append(sample)
    return list(found.values())


class _Sampled(NamedTuple):
    id: int
    name: str
    digest: str | None


def _runs_in_place_of(suite: Suite, listed: Listed) -> list[_Sampled]:
    """The runs that `in_place_of` gives."""
    runs = [_Sampled(listed.run_id, listed.run_name, listed.digest)]
    if listed.baseline_id is None:
        return runs
    runs.append(_Sampled(listed.baseline_id, listed.baseline_name or "", listed.baseline_digest))
    return runs[::-1] if _is_turned(suite, listed.digest) else runs


def _is_turned(suite: Suite, candidate_digest: str | None) -> bool:
    return suite.baseline is not None and candidate_digest == suite.baseline.digest


def in_place_of(suite: Suite, queue: Queue) -> Suite:
    """The queue's runs, turned so that the suite's baseline is their baseline."""
    if queue.baseline and _is_turned(suite, queue.run.digest):
        return Suite(queue.baseline, queue.run, suite.criterion)
    return Suite(queue.run, queue.baseline, suite.criterion)
