from .agreement import (
    Confusion,
    category_agreement,
    confusion,
    pair_agreement,
    score_agreement,
    set_agreement,
)
from .alpha import Level, krippendorff_alpha
from .draws import (
    KeptLots,
    allocate,
    draw,
    lots_of,
    rank,
    round_allocation,
    serving_order,
)
from .gates import Bar, Decision, decide, look_confidence
from .groups import (
    GroupMean,
    group_means,
    group_stratum,
    pick_one_each,
    typical_pick,
)
from .inner_bounds import inner_interval
from .intervals import counted_values, mean_interval, stratified_interval
from .judge_correction import (
    JudgeCheck,
    PassRates,
    carried_difference,
    carried_rate,
    pass_rates,
)
from .judges import kappa_from_table, separation_interval
from .quantities import Interval, Stratum
from .raters import Agreement, Measure, RaterPair
from .rates import rate_interval
from .sample_size import Plan, PlannedStratum, judge_check_size, labels_to_decide
from .similarity import Span, exact_f1, jaccard, partial_f1
from .spans import span_agreement
from .steps import Step, sample_steps, step_confidence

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
    "counted_values",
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

def load_all() -> None: ...
