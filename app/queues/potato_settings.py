"""A Potato configuration in the keys of a queue file. Each function adds to `notices`."""

from typing import Any

from secondread.app.errors import Refusal
from secondread.app.files.potato import PotatoConfig, Scheme
from secondread.app.questions import AnyQuestion
from secondread.app.questions.base import says_cant_tell
from secondread.app.questions.score import ENDLESS
from secondread.app.queues.spec import read_question

TYPES = {
    "radio": "choice",
    "multiselect": "multi_choice",
    "span": "span",
    "likert": "score",
    "slider": "score",
    "number": "score",
    "text": "text",
}
# Potato's ways to say that there is no limit.
_UNLIMITED = (-1, 0)


def questions_of(config: PotatoConfig, source: str, notices: list[str]) -> list[AnyQuestion]:
    questions = []
    problems = []
    for index, scheme in enumerate(config.annotation_schemes):
        try:
            questions.append(read_question(_question(scheme, notices)))
        except ValueError as error:
            problems.append(f"annotation_schemes[{index}].{error}")
    if problems:
        raise Refusal(f"{source} cannot be used.", problems)
    return questions


def _question(scheme: Scheme, notices: list[str]) -> dict[str, Any]:
    kind = scheme.annotation_type.strip().lower()
    if kind not in TYPES:
        raise ValueError(f"annotation_type: must be one of {', '.join(TYPES)}, not '{kind}'")
    question = {"type": TYPES[kind], "name": scheme.name, "description": scheme.description}
    if kind in ("likert", "slider") and scheme.labels:
        notices.append(f"{scheme.name}: a {kind} with labels is asked as a choice between them.")
        question["type"] = "choice"
    if question["type"] == "text":
        if scheme.labels:
            notices.append(f"{scheme.name}: its labels are not used, as a text has one box.")
        return question
    if question["type"] == "score":
        ends = {"min_label": scheme.min_label, "max_label": scheme.max_label}
        return question | ends | _scale(scheme, kind, notices)
    labels = []
    for label in scheme.labels or []:
        if says_cant_tell(label.name, by_letter=False):
            notices.append(f"{scheme.name}: “{label.name}” is left out, as every case offers it.")
        else:
            labels.append(label.model_dump(include={"name", "tooltip", "key_value"}))
    return question | {"labels": labels}


def _scale(scheme: Scheme, kind: str, notices: list[str]) -> dict[str, Any]:
    if kind == "likert":
        if scheme.size is None or scheme.size < 2:
            raise ValueError("size: a likert needs it, as a whole number of 2 or more")
        return {"scale": (1, scheme.size), "step": 1}
    low, high = scheme.min_value, scheme.max_value
    if low is None or high is None:
        if kind == "slider":
            raise ValueError("min_value: a slider needs it, and max_value")
        notices.append(
            f"{scheme.name}: without min_value and max_value any number up to a billion is taken, "
            "and in boosts and adjudication two answers agree only if they are equal."
        )
        low, high = -ENDLESS if low is None else low, ENDLESS if high is None else high
    if low >= high:
        raise ValueError(f"max_value: must be above min_value ({low:g}), not {high:g}")
    return {"scale": (low, high), "step": scheme.step or (0 if kind == "number" else None)}


def coverage_of(config: PotatoConfig, notices: list[str]) -> dict[str, Any]:
    """All but the count of a project that has everyone label everything: see `is_unlimited`."""
    settings = {"user_roles": config.user_roles, "random_seed": config.random_seed}
    for key in ("num_annotators_per_item", "max_annotations_per_item"):
        settings[key] = None if _is_no_limit(getattr(config, key)) else getattr(config, key)
    per_item = settings["num_annotators_per_item"]
    if per_item is None and config.max_annotations_per_item is None and not is_unlimited(config):
        notices.append("num_annotators_per_item is not set, so each case gets one label.")
    adaptive = per_item.get("adaptive") if isinstance(per_item, dict) else None
    if isinstance(adaptive, dict) and "enabled" not in adaptive:
        notices.append("adaptive is off, as in Potato, because it lacks `enabled: true`.")
        adaptive["enabled"] = False

    quotas = config.per_annotator_quota
    if config.max_annotations_per_user not in (None, -1) and isinstance(quotas, dict | None):
        quotas = {"default": config.max_annotations_per_user, **(quotas or {})}
    settings["per_annotator_quota"] = quotas

    if routing := config.adjudication:
        if routing.enabled is None:
            notices.append("adjudication is off, as in Potato, because it lacks `enabled: true`.")
        known = routing.model_dump(include=set(type(routing).model_fields), exclude_none=True)
        settings["adjudication"] = {"enabled": False, **known}
    return {key: value for key, value in settings.items() if value is not None}


def is_unlimited(config: PotatoConfig) -> bool:
    counts = (config.num_annotators_per_item, config.max_annotations_per_item)
    given = [count for count in counts if count is not None]
    return bool(given) and all(map(_is_no_limit, given))


def _is_no_limit(count: Any) -> bool:
    return type(count) is int and count in _UNLIMITED
