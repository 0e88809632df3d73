"""Several candidates, none better than their one baseline, read by the code that decides."""

from collections import Counter
from functools import cache

import numpy as np

from secondread.app.queues.strata import Band, BandKind
from secondread.app.results.evidence.facts import RuleFacts, SampleFacts, ScoreFacts, Tally
from secondread.app.results.gate.candidates import shared_among
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.policy.versions import PolicyText
from secondread.stats import Decision

POLICY = PolicyText("rules: [{id: better, metric: correct, kind: superiority}]", "compare.yaml")
BOUNDS = (-1.0, 1.0)
SUITE = 100_000
# How many of the differences are -1, 0 and +1, in each round.
Rounds = tuple[tuple[tuple[float, int], ...], ...]


def wrong_passes(candidates: int, sizes: list[int], trials: int, *, shared: bool = True) -> float:
    """How often any candidate is passed as better. Each gets half of the answers right.

    One size is a deterministic check on that many cases. Several are the rounds of a sample.
    """
    random = np.random.default_rng(candidates)
    wrong = 0
    for _ in range(trials):
        baseline = [random.integers(2, size=size) for size in sizes]
        differences = (
            tuple(_counted(random.integers(2, size=len(part)) - part) for part in baseline)
            for _ in range(candidates)
        )
        wrong += any(_passes(rounds, candidates if shared else 1) for rounds in differences)
    return wrong / trials


def _counted(differences: np.ndarray) -> tuple[tuple[float, int], ...]:
    return tuple(sorted(Counter(map(float, differences)).items()))


@cache
def _passes(rounds: Rounds, among: int) -> bool:
    # An interval lies above zero only if its estimate does, and most are spared by that.
    if np.cumsum([sum(value * n for value, n in part) for part in rounds]).max() <= 0:
        return False
    policy = _policy(among)
    facts = _of_a_check(rounds) if len(rounds) == 1 else _of_a_sample(rounds)
    return read_rule(policy, policy.rules[0], facts).decision == Decision.PASS


@cache
def _policy(among: int):
    return shared_among(POLICY, among).parse("compare")


def _of_a_check(rounds: Rounds) -> RuleFacts:
    scores = ScoreFacts("exact", True, BOUNDS, list(rounds[0]))
    size = scores.observed
    return RuleFacts("correct", "paired_verdict", BOUNDS, "points", size, size, True, scores)


def _of_a_sample(rounds: Rounds) -> RuleFacts:
    tallies = [
        Tally(0, number, split=False, value=value, filled=1, wanted=0, judged=None, count=count)
        for number, part in enumerate(rounds, 1)
        for value, count in part
    ]
    sample = SampleFacts(
        queue_id=1,
        name="Simulated",
        local=False,
        number=1,
        is_open=False,
        question="paired_verdict",
        bounds=BOUNDS,
        strata=[Band(BandKind.ALL, SUITE)],
        tallies=tallies,
        round=len(rounds),
        later_sizes=[],
        labels_per_case=1,
    )
    return RuleFacts(
        "correct", "paired_verdict", BOUNDS, "points", SUITE, SUITE, False, None, [sample]
    )
