"""Secondread's statistics: arrays in, frozen results out. docs/statistics.md has the methods."""

from stats.gates import Bar, Decision, decide, look_confidence
from stats.intervals import Interval, Stratum, mean_interval, rate_interval, stratified_interval
from stats.judges import corrected_by_bias, kappa_from_table, separation_interval
from stats.planning import Plan, PlannedStratum, judge_check_size, labels_to_decide
from stats.sampling import allocate, draw, rank, round_allocation, serving_order
from stats.similarity import Span, exact_f1, jaccard, partial_f1

__all__ = [
    "Bar",
    "Decision",
    "Interval",
    "Plan",
    "PlannedStratum",
    "Span",
    "Stratum",
    "allocate",
    "corrected_by_bias",
    "decide",
    "draw",
    "exact_f1",
    "jaccard",
    "judge_check_size",
    "kappa_from_table",
    "labels_to_decide",
    "look_confidence",
    "mean_interval",
    "partial_f1",
    "rank",
    "rate_interval",
    "round_allocation",
    "separation_interval",
    "serving_order",
    "stratified_interval",
]
