"""The short ways to write secondread.yaml, turned into the full one that config.py describes."""

from typing import Any

from secondread.app.errors import Refusal

# Each type of evaluator, and the setting that `type: text` stands for.
MAIN_SETTING = {
    "exact_match": "value",
    "contains": "value",
    "regex": "pattern",
    "callable": "callable",
    "rubric_judge": "rubric",
}
HOW_TO_WRITE = (
    f"give a type, which is one of {', '.join(MAIN_SETTING)}."
    " For example: {type: contains, criterion: correct}"
    " or {type: callable, callable: checks:grade}"
)


def spelled_out(written: dict[str, Any], source: str) -> dict[str, Any]:
    # A key whose lines are all commented out reads as null.
    full = {key: value for key, value in written.items() if value is not None}
    for section, key in (("dataset", "file"), ("system", "callable")):
        if isinstance(full.get(section), str):
            full[section] = {key: full[section]}
    if not isinstance(limit := full.get("concurrency", {}), dict):
        full["concurrency"] = {"system": limit, "judge": limit}
    evaluators = full["evaluators"] = _evaluators(full.get("evaluators", []))
    if untyped := [n for n, each in enumerate(evaluators) if not _is_type(each.get("type"))]:
        problems = (f"evaluators[{n}]: {HOW_TO_WRITE}" for n in untyped)
        raise Refusal(f"{source} cannot be used.", problems)
    for each in evaluators:
        if "criterion" not in each:
            function = str(each.get("callable", "")).rpartition(":")[2]
            each["criterion"] = each.pop("name", function or each["type"])
    return full


def _evaluators(written: Any) -> list[dict[str, Any]]:
    if isinstance(written, list):
        return [_evaluator(entry) for entry in written]
    if not isinstance(written, dict) or "type" in written:
        return [_evaluator(written)]
    return [
        _evaluator({key: entry}) if _is_type(key) else {"criterion": key} | _evaluator(entry)
        for key, entry in written.items()
    ]


def _evaluator(entry: Any) -> dict[str, Any]:
    if isinstance(entry, str):
        entry = {"callable": entry} if ":" in entry else {"type": entry}
    if not isinstance(entry, dict):
        return {}
    full = dict(entry)
    if "type" in full or len(types := list(filter(_is_type, full))) != 1:
        return full
    [kind] = types
    given = full.pop(kind)
    if not isinstance(given, dict):
        # Read as text to look for, `contains: expected` would quietly fail every case.
        by_default = given is None or given is True or given == "expected"
        given = {} if by_default else {MAIN_SETTING[kind]: given}
    return full | given | {"type": kind}


def _is_type(name: Any) -> bool:
    return isinstance(name, str) and name in MAIN_SETTING
