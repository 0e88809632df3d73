"""A decision's JSON, printed for a terminal or a pull request."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from secondread.app.cli.output import say, say_json
from secondread.app.results.gate.report import figure
from secondread.app.wording import level

_COLOURS = {"PASS": "green", "FAIL": "red", "MANUAL_REVIEW": "yellow"}
_SIGNS = {"PASS": "✅", "FAIL": "❌", "MANUAL_REVIEW": "✋", "INSUFFICIENT_EVIDENCE": "⏳"}


@dataclass(frozen=True)
class Origin:
    """Where a decision was made, which says how its next step is taken."""

    project: str
    # What a `review` command needs to find the same project and policy.
    options: Sequence[str] = ()
    # The workspace's address, "" if it is unknown, or None where local samples count.
    address: str | None = None


def print_decision(result: dict[str, Any], style: str, origin: Origin) -> int:
    if style == "json":
        say_json(result)
    elif style == "markdown":
        say(as_markdown(result, origin))
    else:
        _print_text(result, origin)
    return int(result["exit_code"])


def _subject(result: dict[str, Any]) -> str:
    return " against ".join(filter(None, [result["run"], result.get("baseline")]))


def _counts(rule: dict[str, Any]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in rule["counts"].items())


def _print_text(result: dict[str, Any], origin: Origin) -> None:
    decision = result["decision"]
    say(f"{decision or 'No decision'}: {_subject(result)}", bold=True, fg=_COLOURS.get(decision))
    say(result["sentence"])
    for rule in result["rules"]:
        say()
        say(
            f"{rule['decision']}  {rule['id']} ({rule['reason']})",
            fg=_COLOURS.get(rule["decision"]),
        )
        for line in [rule["sentence"], *_details(rule), f"Cases: {_counts(rule)}."]:
            say(f"  {line}")
        if step := rule["next_step"]:
            say(f"  Next: {step['text']}")
            if origin.address is not None:
                if page := _page(result, rule, origin):
                    say(f"    {page.purpose}: {page.address}")
            elif command := _command(result, rule, origin.options):
                say(f"    {command}")
    if decision:
        say(f"\nEvidence: {result['evidence']}.")


def _details(rule: dict[str, Any]) -> list[str]:
    lines = list(rule["notes"])
    if (judge := rule["judge"]) and judge["estimate"] is not None and rule["read_from"] != "judge":
        lines.append(
            f"On its own, {judge['name']} gives {figure(judge['estimate'], rule['unit'])}."
        )
    if sample := rule["sample"]:
        kind = "local sample" if sample["local"] else "sample"
        lines.append(f"Read from {kind} {sample['number']}, round {sample['round']}.")
    return lines


def _command(result: dict[str, Any], rule: dict[str, Any], options: Sequence[str]) -> str | None:
    step = rule["next_step"]
    sample = rule["sample"]
    if step["action"] == "extend":
        return f"secondread queue extend {step['queue_id']} --round {step['round']}"
    words = ["secondread", "review", step["run"] or result["run"], "--criterion", rule["criterion"]]
    if step["action"] == "sample":
        if step["question"] in ("preference", "paired_verdict"):
            words += ["--baseline", result["baseline"]]
        words += ["--question", step["question"]]
        # Where a sample has been read already, the same command alone would only resume it.
        new = ["--new"] if step.get("again") else []
        return shlex.join([*words, *options, *new, "--by", "YOU"])
    is_local = sample and sample["local"] and sample["queue"] == step["queue_id"]
    if step["action"] == "label" and is_local and not result.get("baseline"):
        return shlex.join([*words, *options, "--by", "YOU"])
    if step["action"] == "resolve" and is_local:
        return shlex.join([*words, *options, "--resolve", "--by", "YOU"])
    return None


class _Page(NamedTuple):
    purpose: str
    address: str


def _page(result: dict[str, Any], rule: dict[str, Any], origin: Origin) -> _Page | None:
    """For a decision that reads no local sample, where `review` would change nothing."""
    step = rule["next_step"]
    if step["action"] == "sample":
        settings = {
            "run": step["run"] or result["run"],
            "criterion": rule["criterion"],
            "question": step["question"],
        }
        if step.get("check_judge"):
            settings["check_judge"] = "on"
        if result.get("baseline") and not step["run"]:
            settings["baseline"] = result["baseline"]
        form = f"/projects/{quote(origin.project, safe='')}/queues/new?{urlencode(settings)}"
        return _Page("Open a queue", f"{origin.address}{form}")
    if step["queue_id"]:
        return _Page("See the queue", f"{origin.address}/queues/{step['queue_id']}")
    return None


def _plain(text: str) -> str:
    """Users' text, with nothing left in it that Markdown, HTML or a mention would act on."""
    return re.sub(r"([\\`*_\[\]<>|#~&@!$])", r"\\\1", " ".join(text.split()))


def as_markdown(result: dict[str, Any], origin: Origin) -> str:
    decision = result["decision"]
    title = f"{_SIGNS[decision]} {_plain(decision)}" if decision else "No decision"
    lines = [f"### {title}: {_plain(_subject(result))}", "", _plain(result["sentence"])]
    if result["rules"]:
        lines += [
            "",
            "| Rule | Decision | Asks for | Estimate | Interval | Cases |",
            "|---" * 6 + "|",
        ]
        lines += map(_markdown_row, result["rules"])
        lines.append("")
        for rule in result["rules"]:
            step = [f"Next: {rule['next_step']['text']}"] if rule["next_step"] else []
            text = " ".join([rule["sentence"], *_details(rule), *step])
            page = _page(result, rule, origin) if step and origin.address else None
            link = f" [{page.purpose}](<{page.address}>)" if page else ""
            lines.append(f"- **{_plain(rule['id'])}**: {_plain(text)}{link}")
        lines += ["", f"Evidence: {result['evidence']}."]
    return "\n".join(lines)


def _markdown_row(rule: dict[str, Any]) -> str:
    estimate, lower, upper = (
        figure(rule[key], rule["unit"]) for key in ("estimate", "lower", "upper")
    )
    interval = (
        f"{lower} to {upper} ({level(rule['confidence'])})" if rule["estimate"] is not None else "–"
    )
    decision = f"{_SIGNS[rule['decision']]} {rule['decision']}"
    cells = [rule["id"], decision, rule["asks"], estimate, interval, _counts(rule)]
    return f"| {' | '.join(map(_plain, cells))} |"
