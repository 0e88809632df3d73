"""The common rules, from plain choices to a policy's text and back to plain words."""

from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

from secondread.app.errors import Refusal
from secondread.app.files.cells import parse_number
from secondread.app.files.settings import Settings, validate
from secondread.app.files.yaml_text import parse_yaml
from secondread.app.models import Criterion, Run
from secondread.app.results.policy.edits import SOURCE, with_entry, with_setting, without_entry
from secondread.app.results.policy.schema import HumanMetric, Policy, Rule
from secondread.app.runs.criterion_defaults import people_scale

Kind = Literal["rate", "score", "failures", "no_worse", "better", "preferred"]


@dataclass(frozen=True)
class _Shape:
    name: str
    human_metric: str
    # The rule's key that takes the number, if it has one.
    key: str | None = None
    comparison: str | None = None


_SHAPES: dict[Kind, _Shape] = {
    "rate": _Shape("good-enough", "human_rate", "min"),
    "score": _Shape("good-enough", "human_score", "min"),
    "failures": _Shape("must-pass", "human_rate", "max_failures"),
    "no_worse": _Shape("no-worse", "human_difference", "margin", "non_inferiority"),
    "better": _Shape("better", "human_difference", comparison="superiority"),
    "preferred": _Shape("preferred", "human_preference", comparison="superiority"),
}


class Choices(Settings):
    """As they were typed."""

    kind: Kind
    criterion: str = ""
    new_criterion: str = ""
    number: str = ""
    # By default people, unless a deterministic check scored the criterion.
    read_from: Literal["usual", "people", "scores"] = "usual"
    scale_low: str = ""
    scale_high: str = ""
    field: str = ""
    # Blank for each value of the field.
    value: str = ""

    @property
    def are_made(self) -> bool:
        """Whether the form holds more than it starts with."""
        starts_so = self.kind in ("rate", "no_worse")
        return not starts_so or any([self.number, self.field, self.value, self.new_criterion])


def with_rule(text: str, choices: Choices, run: Run | None) -> str:
    """A rule that the policy already has, but for its number, is given the new number."""
    text = text if text.strip() else "version: 1\n"
    policy = _read(text)
    shape = _SHAPES[choices.kind]
    name = choices.new_criterion or choices.criterion
    scored = run.criterion(name) if run else None
    metric = _human_metric(policy, choices, name, scored)
    asks = _asks(choices, metric, scored)
    if metric and metric not in policy.metrics:
        text = with_entry(text, "metrics", metric.model_dump(mode="json", exclude_none=True))
    elif not metric and any(one.id == name for one in policy.metrics):
        raise Refusal(f"The policy has a metric with the id '{name}', which hides those scores.")
    words = [shape.name, name, choices.value or choices.field]
    entry = {
        "id": _unused("-".join(filter(None, words)), [rule.id for rule in policy.rules]),
        "metric": metric.id if metric else name,
        **_cases(choices),
        **asks,
    }
    wanted = validate(Rule, entry, "The rule")
    for index, rule in enumerate(policy.rules):
        if _subject(rule) == _subject(wanted):
            place = ("rules", index)
            return with_setting(text, shape.key, asks[shape.key], place) if shape.key else text
    return with_entry(text, "rules", entry)


def without_rule(text: str, rule_id: str) -> str:
    ids = [rule.id for rule in _read(text).rules]
    return without_entry(text, "rules", ids.index(rule_id)) if rule_id in ids else text


def _read(text: str) -> Policy:
    """A draft, which may have no rule yet."""
    content = parse_yaml(text, SOURCE)
    lists = {key: content.get(key) or [] for key in ("metrics", "rules")}
    return validate(Policy, content | lists, SOURCE)


def _subject(rule: Rule) -> tuple[object, ...]:
    asks = rule.model_fields_set & {"min", "max", "max_failures"}
    return (rule.metric, rule.kind, rule.where, rule.each, asks)


def _unused(name: str, taken: list[str]) -> str:
    names = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(one for one in names if one not in taken)


def _human_metric(
    policy: Policy, choices: Choices, name: str, scored: Criterion | None
) -> HumanMetric | None:
    """The policy's own, if it has declared it already. None for a rule on the run's scores."""
    if not name:
        raise Refusal("Name the criterion, such as “correct”.")
    is_checked = bool(scored and scored.deterministic)
    on_scores = choices.read_from == "scores" or (choices.read_from == "usual" and is_checked)
    if on_scores and choices.kind != "preferred":
        return None
    kind = _SHAPES[choices.kind].human_metric
    own = [one for one in policy.metrics if (one.type, one.criterion) == (kind, name)]
    scale = None
    if choices.kind == "score":
        low, high = own[0].bounds if own else people_scale(scored)
        scale = (
            _number(choices.scale_low, "Lowest score") if choices.scale_low else low,
            _number(choices.scale_high, "Highest score") if choices.scale_high else high,
        )
    if declared := next((one for one in own if one.scale == scale), None):
        return declared
    metric_id = _unused(f"people-{name}", [one.id for one in policy.metrics])
    settings = {"id": metric_id, "type": kind, "criterion": name, "scale": scale}
    return validate(HumanMetric, settings, "The rule")


def _asks(choices: Choices, metric: HumanMetric | None, scored: Criterion | None) -> dict[str, Any]:
    shape = _SHAPES[choices.kind]
    asks: dict[str, Any] = {"kind": shape.comparison} if shape.comparison else {}
    if shape.key is None:
        return asks
    is_numeric = bool(scored and scored.numeric and not metric)
    if is_numeric and choices.kind in ("rate", "failures"):
        raise Refusal("The run gives this criterion a number, so ask for a mean score.")
    typed = choices.number or ("0" if choices.kind == "failures" else "")
    number = _number(typed.removesuffix("%"), "Number")
    if choices.kind == "failures":
        if number < 0 or number != int(number):
            raise Refusal("Number: give a whole number of cases, such as 0.")
        return {shape.key: int(number)}
    if choices.kind == "score":
        bounds = metric.bounds if metric else scored and scored.bounds
        if bounds and not bounds[0] < number <= bounds[1]:
            raise Refusal("Number: give a score above {:g}, and at most {:g}.".format(*bounds))
    elif not is_numeric:
        # 0.8 is more likely meant as 80%, and a floor of 0.8% would pass anything.
        least = 1 if choices.kind == "rate" and not typed.endswith("%") else 0
        if not least < number < 100:
            raise Refusal(f"Number: give a percentage above {least} and below 100: 80 for 80%.")
        number = round(number / 100, 10)
    return asks | {shape.key: round(number, 6)}


def _number(typed: str, label: str) -> float:
    try:
        return parse_number(typed)
    except ValueError:
        raise Refusal(f"{label}: this rule needs a number here.") from None


def _cases(choices: Choices) -> dict[str, Any]:
    if choices.value and not choices.field:
        raise Refusal(f"Name the metadata field that has the value '{choices.value}'.")
    if choices.value:
        return {"where": {choices.field: choices.value}}
    return {"each": choices.field} if choices.field else {}


def criteria_in(text: str) -> list[str]:
    """Those that the policy has people judge."""
    try:
        return [metric.criterion for metric in _read(text).metrics]
    except Refusal:
        return []


def in_words(text: str, run: Run | None) -> list[tuple[str, str]]:
    """Each rule's id and what it asks. Nothing, if the text cannot be read."""
    try:
        policy = _read(text)
    except Refusal:
        return []
    return [(rule.id, _sentence(policy, rule, run)) for rule in policy.rules]


def _sentence(policy: Policy, rule: Rule, run: Run | None) -> str:
    metric = policy.human_metric(rule)
    scored = run.criterion(rule.metric) if run else None
    is_numeric = metric.type == "human_score" if metric else bool(scored and scored.numeric)
    parts = [
        _demand(rule, is_numeric, prefers=bool(metric and metric.type == "human_preference")),
        f"on “{metric.criterion if metric else rule.metric}”, by {_source(policy, rule, scored)}",
    ]
    segments = [
        f"where {field} is {' or '.join(map(str, values))}"
        for field, values in (rule.where or {}).items()
    ]
    segments += [f"for each {rule.each}"] if rule.each else []
    return ", ".join([" ".join(parts), *segments]) + "."


def _source(policy: Policy, rule: Rule, scored: Criterion | None) -> str:
    if policy.human_metric(rule):
        return "people's labels"
    if scored is None or scored.deterministic:
        return "the run's scores"
    if rule.max_failures is not None:
        return "people's labels"
    if not policy.require_validated_evaluators:
        return "the judge alone"
    if rule.is_segmented or scored.numeric:
        return "people's labels"
    return "people's labels or a judge that they have checked"


def _demand(rule: Rule, is_numeric: bool, *, prefers: bool) -> str:
    if rule.max_failures is not None:
        return f"At most {rule.max_failures:,} may fail" if rule.max_failures else "None may fail"
    if rule.kind == "superiority":
        return "Preferred to the baseline" if prefers else "Better than the baseline"
    if rule.kind:
        margin = rule.margin or 0
        gap = f"{margin:g}" if is_numeric or prefers else f"{margin * 100:g} points"
        return (
            f"Within {gap} of the baseline"
            if rule.kind == "equivalence"
            else f"At most {gap} below the baseline"
        )
    side = "least" if rule.min is not None else "most"
    threshold = rule.bar.thresholds[0]
    if is_numeric:
        return f"A mean score of at {side} {threshold:g}"
    return f"At {side} {threshold * 100:g}% pass"
