"""Finding what a rule reads: its metric, the samples on it, and the checks of its judge."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.models import (
    CaseState,
    Item,
    ItemValue,
    Sample,
)
from secondread.app.queues.settings import question_of, rubric_words
from secondread.app.queues.strata import judge_bands
from secondread.app.remedies import how_to_give_a_scale
from secondread.app.results.evidence import precedents, queries
from secondread.app.results.evidence.facts import RuleFacts, ScoreFacts, Unit
from secondread.app.results.evidence.group_scores import group_scores, grouping_of, histogram_of
from secondread.app.results.evidence.scoring_gaps import scoring_gap
from secondread.app.results.policy.schema import QUESTION_OF, HumanMetric, Policy, Rule
from secondread.app.runs.suite import Suite, draws_of, select_any_draws
from secondread.app.wording import examples

UNIT_OF: dict[str, Unit] = {
    "verdict": "share",
    "score": "number",
    "preference": "signed",
    "paired_verdict": "points",
}
_SPLITS = select_any_draws(Item.queue_id, Item.id).where(ItemValue.state == CaseState.SPLIT)


class Reads(NamedTuple):
    """All of a rule that its facts depend on. Rules that differ only in their bars share them."""

    metric: str
    counts_failures: bool
    bounds_bias: bool
    is_segmented: bool


def gather(
    session: Session,
    policy: Policy,
    rule: Rule,
    runs: Suite,
    *,
    with_local: bool,
    in_hand: dict[Reads, RuleFacts] | None = None,
) -> RuleFacts:
    """Read all the facts that one rule is decided from, on the whole suite.

    `in_hand` keeps them for the next rules of the same decision. A Refusal says why this rule
    cannot be read on these runs.
    """
    in_hand = {} if in_hand is None else in_hand
    metric = policy.human_metric(rule)
    reads = Reads(
        metric=rule.metric,
        counts_failures=rule.max_failures is not None,
        bounds_bias=bool(rule.judge_bias_bar),
        is_segmented=rule.is_segmented,
    )
    if reads not in in_hand:
        suite = replace(runs, criterion=metric.criterion if metric else rule.metric)
        if metric:
            in_hand[reads] = human_facts(session, suite, metric, with_local=with_local)
        else:
            in_hand[reads] = _scored_facts(session, policy, reads, suite, with_local)
    facts = in_hand[reads]
    if not metric and facts.scores and (problem := rule.range_problem(facts.scores.bounds)):
        raise Refusal(problem)
    return facts


def _scored_facts(
    session: Session, policy: Policy, reads: Reads, suite: Suite, with_local: bool
) -> RuleFacts:
    """For a metric that is one of the run's criteria."""
    scores = _required_scores(session, suite, policy)
    numeric = any(criterion.numeric for criterion in suite.criteria)
    if reads.counts_failures:
        if numeric:
            raise Refusal(f"max_failures: it counts fails, and '{reads.metric}' is a number")
        if not scores.deterministic:
            people = HumanMetric(id=reads.metric, type="human_rate", criterion=reads.metric)
            return human_facts(session, suite, people, with_local=with_local)
    question = "score" if numeric else "paired_verdict" if suite.baseline else "verdict"
    unit: Unit = ("signed" if numeric else "points") if suite.baseline else UNIT_OF[question]
    facts = _bare_facts(session, suite, question, scores.bounds, unit, scores, reads_scores=True)
    facts = replace(facts, splits=_splits(session, suite, with_local))
    if scores.deterministic:
        return facts
    if reads.bounds_bias:
        paired = queries.numbered_samples(session, suite, "paired_verdict", with_local=with_local)
        checks = [queries.check_facts(session, *one, suite, scores.bounds) for one in paired]
        facts = replace(facts, bias_checks=checks)
    if not policy.require_validated_evaluators:
        return facts
    # Paired verdicts say nothing of a difference in scores.
    if not (numeric and suite.baseline):
        numbered, uncounted = _samples(session, suite, question, with_local)
        samples = [queries.sample_facts(session, *one, suite) for one in numbered]
        superseded = _superseded(suite, [sample for sample, _ in numbered])
        facts = replace(facts, samples=samples, uncounted=uncounted, superseded=superseded)
    if facts.samples or reads.is_segmented:
        return facts
    # Of two runs that one judge scored, it is checked on the candidate.
    judged = {c.judge_label: c for c in reversed(suite.criteria) if not c.deterministic}
    facts = replace(facts, judges=[queries.judge_facts(session, one) for one in judged.values()])
    # No check says how a numeric judge, or the gap between two evaluators, carries to other runs.
    if numeric or len({criterion.judge_label for criterion in suite.criteria}) > 1:
        return facts
    checks, alike = precedents.precedents_of(session, suite, question, with_local=with_local)
    return replace(facts, checks=[checks], alike=alike)


def _samples(
    session: Session, suite: Suite, question: str, with_local: bool
) -> tuple[list[tuple[Sample, int]], int]:
    """Those that count, with their numbers, and how many do not."""
    numbered = queries.numbered_samples(session, suite, question, with_local=with_local)
    if suite.run.project.reviewers_per_case == 1:
        return numbered, 0
    every = queries.samples_in_order(session, suite, question, with_local=with_local)
    return numbered, len(every) - len(numbered)


def _superseded(suite: Suite, samples: list[Sample]) -> list[int]:
    """The queues whose rubric is not the project's latest for these answers and this criterion."""
    words = {one.queue: rubric_words(one) for one in samples}
    own = [queue for queue in words if words[queue] and queue.project_id == suite.run.project_id]
    if not own:
        return []
    latest = max(own, key=lambda queue: queue.id)
    return [
        queue.id
        for queue, rubric in words.items()
        if rubric != words[latest] and (rubric or queue.id < latest.id)
    ]


def human_facts(
    session: Session, suite: Suite, metric: HumanMetric, *, with_local: bool
) -> RuleFacts:
    question = QUESTION_OF[metric.type]
    numbered, uncounted = _samples(session, suite, question, with_local)
    on_scale = [one for one in numbered if question_of(one[0]).bounds == metric.bounds]
    if numbered and not on_scale:
        low, high = question_of(numbered[0][0]).bounds
        raise Refusal(f"scale: people scored '{metric.criterion}' from {low:g} to {high:g}")
    scores = score_facts(session, suite)
    return replace(
        _bare_facts(session, suite, question, metric.bounds, UNIT_OF[question], scores),
        samples=[queries.sample_facts(session, *one, suite) for one in on_scale],
        splits=_splits(session, suite, with_local),
        uncounted=uncounted,
        superseded=_superseded(suite, [sample for sample, _ in on_scale]),
    )


def _bare_facts(
    session: Session,
    suite: Suite,
    question: str,
    bounds: tuple[float, float],
    unit: Unit,
    scores: ScoreFacts | None,
    *,
    reads_scores: bool = False,
) -> RuleFacts:
    return RuleFacts(
        criterion=suite.criterion or "",
        question=question,
        bounds=bounds,
        unit=unit,
        total=queries.independent_total(session, suite),
        answered=sum(queries.independent_counts(session, suite).values()),
        grouping=grouping_of(session, suite, sum(queries.judged_counts(session, suite).values())),
        reads_scores=reads_scores,
        scores=scores,
        seconds_per_label=queries.pace(session, suite.run.project_id, question),
        labels_per_case=suite.run.project.reviewers_per_case,
    )


def score_facts(session: Session, suite: Suite) -> ScoreFacts | None:
    """The suite's scores, as facts. None unless every run has the criterion, on one known scale."""
    criteria = suite.criteria
    bounds = criteria[0].bounds if suite.is_judged else None
    if bounds is None or any(criterion.bounds != bounds for criterion in criteria):
        return None
    if suite.baseline:
        bounds = (bounds[0] - bounds[1], bounds[1] - bounds[0])
    counts = queries.independent_counts(session, suite)
    scores = ScoreFacts(
        judge=" and ".join(dict.fromkeys(criterion.judge_label for criterion in criteria)),
        deterministic=all(criterion.deterministic for criterion in criteria),
        bounds=bounds,
        histogram=histogram_of(counts),
        bands=judge_bands(suite, counts),
        scoring_gap=scoring_gap(session, suite),
    )
    if not suite.is_grouped:
        return scores
    by_case = histogram_of(queries.judged_counts(session, suite))
    return replace(scores, groups=group_scores(session, suite).means, by_case=by_case)


def _required_scores(session: Session, suite: Suite, policy: Policy) -> ScoreFacts:
    for run in suite.runs:
        criterion = run.criterion(suite.criterion)
        if criterion is None:
            known = [one.name for one in run.criteria] + [one.id for one in policy.metrics]
            raise Refusal(
                f"metric: '{suite.criterion}' is neither a criterion that run '{run.name}' scored "
                f"nor a declared metric (known: {examples(known) or 'none'})"
            )
        if criterion.bounds is None:
            raise Refusal(
                f"metric: '{criterion.name}' is a number with no declared scale in run "
                f"'{run.name}'. {how_to_give_a_scale(criterion.name)}"
            )
    scores = score_facts(session, suite)
    if scores is None:
        raise Refusal(f"metric: the two runs score '{suite.criterion}' on different scales")
    return scores


def _splits(session: Session, suite: Suite, with_local: bool) -> list[tuple[int, int]]:
    """(queue, cases) for the splits on this criterion, in the samples of either run.

    A carried split is resolved in the queue where it arose.
    """
    splits: set[tuple[int, int]] = set()
    for run in suite.runs:
        alone = Suite(run, None, suite.criterion)
        for sample, _ in queries.numbered_samples(session, alone, "verdict", with_local=with_local):
            splits.update(map(tuple, session.execute(_SPLITS, draws_of(sample))))
    return sorted(Counter(queue_id for queue_id, _ in splits).items())
