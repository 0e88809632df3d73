"""A release policy. It is strict, because a policy must not pass by accident."""

from collections import Counter
from datetime import date
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, StrictFloat, StrictInt, model_validator

from secondread.app.errors import Refusal
from secondread.app.files.settings import Settings, parse_settings
from secondread.app.queues.coverage import Share, within
from secondread.stats import Bar, Decision

Purpose = Literal["release", "compare"]
Number = Annotated[float, within("a number")]
MOST_CANDIDATES = 20

# The question whose measurement samples each human metric reads.
QUESTION_OF = {
    "human_rate": "verdict",
    "human_score": "score",
    "human_preference": "preference",
    "human_difference": "paired_verdict",
}


class HumanMetric(Settings):
    id: str = Field(min_length=1)
    type: Literal["human_rate", "human_score", "human_preference", "human_difference"]
    criterion: str = Field(min_length=1)
    scale: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _scaled(self) -> Self:
        if (self.type == "human_score") != (self.scale is not None):
            raise ValueError("scale: a human_score needs one, and other metrics take none")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("scale: write it as [lowest, highest]")
        return self

    @property
    def paired(self) -> bool:
        return self.type in ("human_preference", "human_difference")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.scale or ((-1.0, 1.0) if self.paired else (0.0, 1.0))


# A value of the metadata, as YAML read it.
Written = StrictBool | StrictInt | StrictFloat | str


def _as_values(written: Any) -> list[Any]:
    values = written if isinstance(written, list) else [written]
    if not values or any(value is None or not str(value).strip() for value in values):
        raise ValueError("give it a value, or a list of values")
    if any(isinstance(value, dict | list) for value in values):
        raise ValueError("give it a value, or a list of values. Name a nested field as a.b")
    return [value.isoformat() if isinstance(value, date) else value for value in values]


Where = dict[str, Annotated[list[Written], BeforeValidator(_as_values)]]


class Rule(Settings):
    id: str = Field(min_length=1)
    metric: str = Field(min_length=1)
    min: Number | None = None
    max: Number | None = None
    kind: Literal["superiority", "non_inferiority", "equivalence"] | None = None
    margin: Annotated[float, Field(ge=0), within("0 or more")] | None = None
    max_failures: Annotated[StrictInt, Field(ge=0, le=10**9)] | None = None
    where: Annotated[Where, Field(min_length=1)] | None = None
    each: Annotated[str, Field(min_length=1)] | None = None
    max_missing_fraction: Share | None = None
    judge_bias_bar: Annotated[float, Field(gt=0), within("above 0")] | None = None

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        # As from a template whose variable was not set, which would drop the limit unseen.
        if blank := sorted(key for key in self.model_fields_set if getattr(self, key) is None):
            raise ValueError(f"{blank[0]}: give it a value, or leave the key out")
        if sum(ask is not None for ask in (self.min, self.max, self.max_failures, self.kind)) != 1:
            raise ValueError("a rule has exactly one of min, max, max_failures and kind")
        if self.max_failures is not None and self.max_missing_fraction is not None:
            raise ValueError("max_missing_fraction: max_failures already counts each missing case")
        if self.judge_bias_bar and self.is_segmented:
            raise ValueError("judge_bias_bar: a judge's bias is measured on the whole suite only")
        if (self.kind in ("non_inferiority", "equivalence")) != (self.margin is not None):
            raise ValueError("margin: non_inferiority and equivalence need one, and only they")
        if self.judge_bias_bar and not self.kind:
            raise ValueError("judge_bias_bar: only a comparison rule takes one")
        return self

    @property
    def purpose(self) -> Purpose:
        return "compare" if self.kind else "release"

    @property
    def is_segmented(self) -> bool:
        return bool(self.where or self.each)

    @property
    def bar(self) -> Bar:
        if self.max_failures is not None:
            return Bar("max", self.max_failures)
        if self.min is not None:
            return Bar("min", self.min)
        if self.max is not None:
            return Bar("max", self.max)
        return Bar(self.kind or "superiority", self.margin or 0.0)

    def range_problem(self, bounds: tuple[float, float]) -> str | None:
        low, high = bounds if not self.kind else (0.0, bounds[1])
        for key in ("min", "max", "margin", "judge_bias_bar"):
            value = getattr(self, key)
            if value is not None and not low <= value <= high:
                return f"{key}: {value:g} is outside the metric's range, {low:g} to {high:g}"
        return None


def _upper(decision: Any) -> Any:
    return decision.strip().upper() if isinstance(decision, str) else decision


Blocking = Annotated[
    Literal["FAIL", "MANUAL_REVIEW", "INSUFFICIENT_EVIDENCE"], BeforeValidator(_upper)
]


class Policy(Settings):
    version: Annotated[int, Field(ge=1, le=1), within("1")] = 1
    confidence_level: Annotated[float, Field(ge=0.8, le=0.999), within("from 0.8 to 0.999")] = 0.95
    # How many runs share a comparison's error rate. `parse_policy` raises the level to suit.
    candidates: Annotated[
        int, Field(ge=1, le=MOST_CANDIDATES), within(f"from 1 to {MOST_CANDIDATES}")
    ] = 1
    minimum_evaluator_agreement: Share = 0.70
    require_validated_evaluators: bool = True
    block_on: list[Blocking] = Field(default=["FAIL", "MANUAL_REVIEW", "INSUFFICIENT_EVIDENCE"])
    metrics: list[HumanMetric] = Field(default=[], max_length=200)
    rules: list[Rule] = Field(max_length=200)

    @property
    def for_one_candidate(self) -> Self:
        """At the level that was written."""
        return self if self.candidates == 1 else self._with_error_times(self.candidates, 1)

    def _with_error_times(self, factor: float, candidates: int) -> Self:
        level = round(1 - (1 - self.confidence_level) * factor, 15 if candidates > 1 else 12)
        return self.model_copy(update={"confidence_level": level, "candidates": candidates})

    def as_read_for(self, purpose: Purpose) -> Self:
        """With a comparison's error rate divided among its candidates (Bonferroni)."""
        if self.candidates == 1:
            return self
        candidates = self.candidates if purpose == "compare" else 1
        return self._with_error_times(1 / candidates, candidates)

    def human_metric(self, rule: Rule) -> HumanMetric | None:
        return next((metric for metric in self.metrics if metric.id == rule.metric), None)

    def rules_for(self, purpose: Purpose) -> list[Rule]:
        return [rule for rule in self.rules if rule.purpose == purpose]

    def blocks(self, decision: Decision) -> bool:
        return decision.value in self.block_on

    def location_of(self, rule: Rule) -> str:
        return f"rules[{self.rules.index(rule)}] ({rule.id})"


@lru_cache(maxsize=64)
def parse_policy(text: str, source: str, purpose: Purpose) -> Policy:
    policy = parse_settings(Policy, text, source)
    if problems := _problems(policy, purpose):
        raise Refusal(f"{source} cannot be used.", problems)
    return policy.as_read_for(purpose)


def _problems(policy: Policy, purpose: Purpose) -> list[str]:
    problems = []
    ids = {"metrics": [one.id for one in policy.metrics], "rules": [one.id for one in policy.rules]}
    for key, names in ids.items():
        problems += [
            f"{key}: the id '{name}' is used twice" for name, n in Counter(names).items() if n > 1
        ]
    problems += [
        f"rules: the id '{name}' is kept for a result of '{rule.id}'"
        for rule in policy.rules
        for name in ids["rules"]
        if rule.each and name.startswith(f"{rule.id}[")
    ]
    if not policy.rules_for(purpose):
        wanted = (
            "kind, which a comparison"
            if purpose == "compare"
            else "min, max or max_failures, which a gate"
        )
        problems.append(f"rules: none has {wanted} needs")
    for rule in policy.rules:
        if (metric := policy.human_metric(rule)) and (problem := _mismatch(rule, metric)):
            problems.append(f"{policy.location_of(rule)}: {problem}")
    return problems


def _mismatch(rule: Rule, metric: HumanMetric) -> str | None:
    if metric.paired and not rule.kind:
        return f"metric: a {metric.type} compares two runs, so the rule needs a kind"
    if rule.kind and not metric.paired:
        return f"metric: a {metric.type} reads one run, so the rule needs a min or a max"
    if rule.max_failures is not None and metric.type != "human_rate":
        return f"max_failures: it counts passes and fails, and a {metric.type} has neither"
    if rule.judge_bias_bar:
        return "judge_bias_bar: no judge decides a human metric"
    return rule.range_problem(metric.bounds)
