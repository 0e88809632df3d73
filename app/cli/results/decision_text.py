"""A decision's JSON, printed for a terminal or a pull request."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from secondread.app.cli.output import say, say_json
from secondread.app.client import decision_words as words
from secondread.app.results.gate.case_links import case_links

_COLOURS = {"PASS": "green", "FAIL": "red", "MANUAL_REVIEW": "yellow"}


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


def _print_text(result: dict[str, Any], origin: Origin) -> None:
    decision = result["decision"]
    say(
        f"{decision or 'No decision'}: {words.subject(result)}",
        bold=True,
        fg=_COLOURS.get(decision),
    )
    say(result["sentence"])
    for notice, pages in _notices(result, origin):
        say(f"Notice: {notice}", fg="yellow")
        for page in pages:
            say(f"  {page.purpose}: {page.address}")
    for rule in result["rules"]:
        say()
        say(
            f"{rule['decision']}  {rule['id']}",
            fg=_COLOURS.get(rule["decision"]),
        )
        counts = f"Cases: {words.counts(rule)}. Reason code: {rule['reason']}."
        for line in [rule["sentence"], *words.details(rule), counts]:
            say(f"  {line}")
        if step := rule["next_step"]:
            say(f"  Next: {step['text']}")
            if way := way_to_step(result, rule, origin):
                say(f"    {way}")
    if decision:
        say(f"\nEvidence: {result['evidence']}.")


def way_to_step(result: dict[str, Any], rule: dict[str, Any], origin: Origin) -> str | None:
    """The command or the page by which a rule's next step is taken."""
    if origin.address is None:
        return _command(result, rule, origin.options)
    page = _page(result, rule, origin)
    return f"{page.purpose}: {page.address}" if page else None


def _command(result: dict[str, Any], rule: dict[str, Any], options: Sequence[str]) -> str | None:
    step = rule["next_step"]
    sample = rule["sample"]
    if step["action"] == "extend":
        return f"secondread queue extend {step['queue_id']} --round {step['round']}"
    parts = ["secondread", "review", step["run"] or result["run"], "--criterion", rule["criterion"]]
    if step["action"] == "sample":
        if step["question"] in ("preference", "paired_verdict"):
            parts += ["--baseline", result["baseline"]]
        parts += ["--question", step["question"]]
        # Where a sample has been read already, the same command alone would only resume it.
        new = ["--new"] if step.get("again") else []
        return shlex.join([*parts, *options, *new, "--by", "YOU"])
    is_local = sample and sample["local"] and sample["queue"] == step["queue_id"]
    if step["action"] == "label" and is_local and not result.get("baseline"):
        return shlex.join([*parts, *options, "--by", "YOU"])
    if step["action"] == "resolve" and is_local:
        return shlex.join([*parts, *options, "--resolve", "--by", "YOU"])
    return None


class _Page(NamedTuple):
    purpose: str
    address: str


def _notices(result: dict[str, Any], origin: Origin) -> Iterator[tuple[str, list[_Page]]]:
    """Each with the pages that show its failures, where the workspace's address is known."""
    for notice in result.get("notices", []):
        about = (notice["criterion"], notice["read_from"], notice["where"])
        has_pages = origin.address and not result.get("baseline")
        links = case_links(origin.project, result["run"], *about) if has_pages else []
        yield notice["sentence"], [_Page(text, f"{origin.address}{path}") for text, path in links]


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


def plain(text: str) -> str:
    """Users' text, with nothing left in it that Markdown, HTML or a mention would act on."""
    return re.sub(r"([\\`*_\[\]<>|#~&@!$])", r"\\\1", " ".join(text.split()))


def as_markdown(result: dict[str, Any], origin: Origin) -> str:
    decision = result["decision"]
    title = f"{words.SIGNS[decision]} {plain(decision)}" if decision else "No decision"
    lines = [f"### {title}: {plain(words.subject(result))}", "", plain(result["sentence"])]
    for notice, pages in _notices(result, origin):
        links = (f"[{plain(page.purpose)}](<{page.address}>)" for page in pages)
        lines += ["", " ".join([f"> ⚠️ {plain(notice)}", *links])]
    if result["rules"]:
        lines += ["", markdown_row(words.COLUMNS), "|---" * len(words.COLUMNS) + "|"]
        lines += [markdown_row(words.cells(rule)) for rule in result["rules"]]
        lines.append("")
        for rule in result["rules"]:
            page = _page(result, rule, origin) if rule["next_step"] and origin.address else None
            link = f" [{page.purpose}](<{page.address}>)" if page else ""
            lines.append(f"- **{plain(rule['id'])}**: {plain(words.paragraph(rule))}{link}")
        lines += ["", f"Evidence: {result['evidence']}."]
    return "\n".join(lines)


def markdown_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(plain, cells))} |"
