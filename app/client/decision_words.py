"""The parts of a decision's JSON that terminals, pull requests and notebooks word alike."""

from typing import Any

from secondread.app.wording import figure, level

SIGNS = {"PASS": "✅", "FAIL": "❌", "MANUAL_REVIEW": "✋", "INSUFFICIENT_EVIDENCE": "⏳"}
COLUMNS = ["Rule", "Decision", "Asks for", "Estimate", "Interval", "Cases"]


def subject(result: dict[str, Any]) -> str:
    return " against ".join(filter(None, [result["run"], result.get("baseline")]))


def counts(rule: dict[str, Any]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in rule["counts"].items())


def details(rule: dict[str, Any]) -> list[str]:
    lines = list(rule["notes"])
    if segment := rule.get("segment"):
        lines.insert(0, f"These are the cases where {segment['name']}.")
    if (judge := rule["judge"]) and judge["estimate"] is not None and rule["read_from"] != "judge":
        lines.append(
            f"On its own, {judge['name']} gives {figure(judge['estimate'], rule['unit'])}."
        )
    if sample := rule["sample"]:
        kind = "local sample" if sample["local"] else "sample"
        lines.append(f"Read from {kind} {sample['number']}, round {sample['round']}.")
    return lines


def paragraph(rule: dict[str, Any]) -> str:
    step = [f"Next: {rule['next_step']['text']}"] if rule["next_step"] else []
    return " ".join([rule["sentence"], *details(rule), *step])


def cells(rule: dict[str, Any]) -> list[str]:
    """A rule's row, under `COLUMNS`."""
    estimate, lower, upper = (
        figure(rule[key], rule["unit"]) for key in ("estimate", "lower", "upper")
    )
    interval = (
        f"{lower} to {upper} ({level(rule['confidence'])})" if rule["estimate"] is not None else "–"
    )
    if rule.get("failures") is not None:
        estimate = figure(rule["failures"], rule["unit"])
    decision = f"{SIGNS[rule['decision']]} {rule['decision']}"
    return [rule["id"], decision, rule["asks"], estimate, interval, counts(rule)]
