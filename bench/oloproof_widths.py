"""Runs in Oloproof's own environment: a suite and its draws in, mean interval widths out."""

import json
import math
import sys
from statistics import fmean

from oloproof_core.stats import mean, ppi


def width(interval) -> float:
    return interval.upper - interval.lower


def mean_width(people, drawn, bounds, **_) -> float:
    values = [people[case] for case in drawn]
    return width(
        mean.bounded_mean_interval(values, n_missing=0, value_range=bounds, confidence_level=0.95)
    )


def people_only_width(people, drawn, **_) -> float:
    return width(
        ppi.labels_rate_interval(
            int(sum(people[case] for case in drawn)),
            n_labelled=len(drawn),
            labels_missing=0,
            n_frame=len(people),
            outside_failures=0,
            outside_missing=0,
            confidence_level=0.95,
        )
    )


def judge_assisted_width(people, judge, drawn, **_) -> float:
    scored = [verdict for verdict in judge if not math.isnan(verdict)]
    rectifiers = [people[case] - judge[case] for case in drawn if not math.isnan(judge[case])]
    return width(
        ppi.ppi_rate_interval(
            scored,
            frame_judge_missing=len(judge) - len(scored),
            rectifiers=rectifiers,
            rectifier_missing=len(drawn) - len(rectifiers),
            outside_failures=0,
            outside_missing=0,
            judge_confidence=0.9875,
            rectifier_confidence=0.9625,
        )
    )


if __name__ == "__main__":
    job = json.load(sys.stdin)
    methods = {"mean": mean_width, "people": people_only_width, "judge": judge_assisted_width}
    print(fmean(methods[job["method"]](drawn=drawn, **job) for drawn in job["draws"]))
