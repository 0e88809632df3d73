"""Segments of synthetic suites, read by the product's own functions with no database."""

from collections import Counter
from dataclasses import replace

import numpy as np

from secondread.app.queues.schedule import Schedule
from secondread.app.queues.strata import CARRIED_ROUND, Band, BandKind
from secondread.app.results.evidence.facts import (
    Part,
    RuleFacts,
    SampleFacts,
    ScoreFacts,
    SegmentFacts,
    Tally,
)
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.gate.weak_segments import notice_on
from secondread.app.results.policy.schema import parse_policy
from secondread.app.results.steps.needs import RuleGoal
from secondread.stats import Decision
from tests.support.simulations.seasons import RATE, band_of, judged

FLOOR = 0.8
POLICY = parse_policy(f"rules: [{{id: good, metric: correct, min: {FLOOR}}}]", "", "release")
[RULE] = POLICY.rules
# Every step up to 300 cases is read, which is as far as the usual budget goes.
STEPS = 7


class Ranked:
    """An until-decided sample of these cases, given in the order of their ranks."""

    def __init__(self, cases, people, scores, carried):
        self.people = people
        fresh = cases[~carried[cases]]
        self.members = [fresh[scores[fresh] == score] for score in np.unique(scores[fresh])]
        self.strata = [band_of(scores[own[0]], len(own)) for own in self.members]
        schedule = Schedule(tuple(self.strata), None)
        if carried[cases].any():
            self.members.append(cases[carried[cases]])
            self.strata.append(Band(BandKind.CARRIED, len(self.members[-1])))
            schedule = Schedule(tuple(self.strata), None)
        self.last = min(STEPS, 1 + len(schedule.sizes_after(1)))
        self.counts = [schedule.counts(step) for step in range(self.last + 1)]

    def _draws(self):
        for place, (band, own) in enumerate(zip(self.strata, self.members, strict=True)):
            if band.is_known:
                yield place, CARRIED_ROUND, own
            else:
                for step in range(1, self.last + 1):
                    yield place, step, own[self.counts[step - 1][place] : self.counts[step][place]]

    def facts(self, inside=None):
        """With `inside`, its part in that segment."""
        tallies = [
            Tally(place, step, False, float(value), 1, 0, None, count)
            for place, step, cases in self._draws()
            for value, count in Counter(
                self.people[cases if inside is None else cases[inside[cases]]].tolist()
            ).items()
        ]
        sample = SampleFacts(
            queue_id=0,
            name="",
            local=False,
            number=1,
            is_open=False,
            question="verdict",
            bounds=RATE,
            strata=self.strata,
            tallies=tallies,
            round=self.last,
            later_sizes=[],
            labels_per_case=1,
            until_decided=True,
        )
        if inside is not None:
            parts = [
                replace(band, size=int(inside[own].sum()))
                for band, own in zip(self.strata, self.members, strict=True)
            ]
            sample = replace(sample, strata=parts, part=Part(self.strata, {}))
        return _facts(sum(band.size for band in sample.strata), samples=[sample])


def _facts(total, scores=None, samples=()):
    return RuleFacts(
        criterion="correct",
        question="verdict",
        bounds=RATE,
        unit="share",
        total=total,
        answered=total,
        reads_scores=scores is not None,
        scores=scores,
        samples=list(samples),
        segment=SegmentFacts({"kind": ["one"]}, ""),
    )


def wrong_passes(random, trials, *, size, share, own_draw, carried=0.0) -> float:
    """How often any step passes a segment at its floor, in a suite that is far better.

    The judge passes most of the segment's bad answers, and few of the others'.
    """
    inside = np.arange(size) < share * size
    passes = 0
    for _ in range(trials):
        people = random.random(size) < np.where(inside, FLOOR, 0.95)
        scores = judged(random, people, passes_bad=np.where(inside, 0.6, 0.1))
        known = random.random(size) < carried
        ranking = random.permutation(size)
        if own_draw:
            facts = Ranked(ranking[inside[ranking]], people, scores, known).facts()
        else:
            facts = Ranked(ranking, people, scores, known).facts(inside)
        if not RuleGoal(POLICY, RULE, facts).labels_short():
            result = read_rule(POLICY, RULE, facts)
            passes += result.decision in (Decision.PASS, Decision.MANUAL_REVIEW)
    return passes / trials


def notices(random, trials, *, size, fields, by_people, weak=FLOOR) -> float:
    """How often there is a notice. `fields` has each field's number of values.

    The first segment's rate is `weak`, and every other case's is the floor itself.
    """
    segments = [
        values == value
        for count in fields
        for values in [random.integers(count, size=size)]
        for value in range(count)
    ]
    told = 0
    for _ in range(trials):
        people = random.random(size) < np.where(segments[0], weak, FLOOR)
        if by_people:
            nothing = np.zeros(size, bool)
            sample = Ranked(random.permutation(size), people, judged(random, people), nothing)
            read = map(sample.facts, segments)
        else:
            read = (_checked(people[inside]) for inside in segments)
        told += any(notice_on(POLICY, RULE, facts, len(segments)) for facts in read)
    return told / trials


def _checked(passed):
    histogram = [(0.0, int((~passed).sum())), (1.0, int(passed.sum()))]
    return _facts(len(passed), ScoreFacts("", deterministic=True, bounds=RATE, histogram=histogram))
