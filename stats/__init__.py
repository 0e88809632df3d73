"""Secondread's statistics: arrays in, frozen results out. docs/methods.md has the methods."""

from secondread.stats.agreement import (
    Confusion,
    category_agreement,
    confusion,
    pair_agreement,
    score_agreement,
    set_agreement,
)
from secondread.stats.alpha import Level, krippendorff_alpha
from secondread.stats.draws import (
    KeptLots,
    allocate,
    draw,
    lots_of,
    rank,
    round_allocation,
    serving_order,
)
from secondread.stats.gates import Bar, Decision, decide, look_confidence
from secondread.stats.groups import (
    GroupMean,
    group_means,
    group_stratum,
    pick_one_each,
    typical_pick,
)
from secondread.stats.inner_bounds import inner_interval
from secondread.stats.intervals import (
    Interval,
    Stratum,
    mean_interval,
    rate_interval,
    stratified_interval,
)
from secondread.stats.judge_correction import (
    JudgeCheck,
    PassRates,
    carried_difference,
    carried_rate,
    pass_rates,
)
from secondread.stats.judges import kappa_from_table, separation_interval
from secondread.stats.raters import Agreement, Measure, RaterPair
from secondread.stats.sample_size import Plan, PlannedStratum, judge_check_size, labels_to_decide
from secondread.stats.similarity import Span, exact_f1, jaccard, partial_f1
from secondread.stats.spans import span_agreement
from secondread.stats.steps import Step, sample_steps, step_confidence

__all__ = [
    "Agreement",
    "Bar",
    "Confusion",
    "Decision",
    "GroupMean",
    "Interval",
    "JudgeCheck",
    "KeptLots",
    "Level",
    "Measure",
    "PassRates",
    "Plan",
    "PlannedStratum",
    "RaterPair",
    "Span",
    "Step",
    "Stratum",
    "allocate",
    "carried_difference",
    "carried_rate",
    "category_agreement",
    "confusion",
    "decide",
    "draw",
    "exact_f1",
    "group_means",
    "group_stratum",
    "inner_interval",
    "jaccard",
    "judge_check_size",
    "kappa_from_table",
    "krippendorff_alpha",
    "labels_to_decide",
    "look_confidence",
    "lots_of",
    "mean_interval",
    "pair_agreement",
    "partial_f1",
    "pass_rates",
    "pick_one_each",
    "rank",
    "rate_interval",
    "round_allocation",
    "sample_steps",
    "score_agreement",
    "separation_interval",
    "serving_order",
    "set_agreement",
    "span_agreement",
    "step_confidence",
    "stratified_interval",
    "typical_pick",
]
