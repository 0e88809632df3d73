"""Several candidates' decisions as one table, for a terminal or a pull request."""

from collections.abc import Iterator
from typing import Any

from secondread.app.cli.output import say, say_json, say_table
from secondread.app.cli.results.decision_text import Origin, markdown_row, plain, way_to_step
from secondread.app.client import decision_words as words

COLUMNS = ["Candidate", *words.COLUMNS[:-1]]


def print_candidates(result: dict[str, Any], style: str, origin: Origin) -> int:
    title = f"{len(result['candidates'])} candidates against {result['baseline']}"
    rows = [row for candidate in result["candidates"] for row in _rows(candidate)]
    remarks = list(_remarks(result, origin))
    if style == "json":
        say_json(result)
    elif style == "markdown":
        lines = [f"### {plain(title)}", "", plain(result["sentence"]), ""]
        lines += [markdown_row(COLUMNS), "|---" * len(COLUMNS) + "|", *map(markdown_row, rows)]
        lines += ["", plain(result["note"]), "", *(f"- {plain(one)}" for one in remarks)]
        say("\n".join(lines))
    else:
        say(title, bold=True)
        say(f"{result['sentence']}\n")
        say_table([COLUMNS, *rows])
        say("\n".join(["", result["note"], *remarks]))
    return int(result["exit_code"])


def _rows(candidate: dict[str, Any]) -> Iterator[list[str]]:
    if not candidate["rules"]:
        yield [candidate["run"], "–", f"None: {candidate['run_status']}", "–", "–", "–"]
    for rule in candidate["rules"]:
        cell = dict(zip(words.COLUMNS, words.cells(rule), strict=True))
        # A sign is two columns wide in some terminals, and one in others.
        cell |= {"Candidate": candidate["run"], "Decision": rule["decision"]}
        yield [cell[column] for column in COLUMNS]


def _remarks(result: dict[str, Any], origin: Origin) -> Iterator[str]:
    for candidate in result["candidates"]:
        yield from (f"{candidate['run']}: {one['sentence']}" for one in candidate["notices"])
    rules = [(one, rule) for one in result["candidates"] for rule in one["rules"]]
    for candidate, rule in rules:
        if rule["next_step"] and rule["decision"] != "FAIL":
            said = [rule["sentence"], f"Next: {rule['next_step']['text']}"]
            said += filter(None, [way_to_step(candidate, rule, origin)])
            yield f"{candidate['run']}, {rule['id']}: {' '.join(said)}"
    if any(rule["next_step"] and rule["next_step"]["action"] for _, rule in rules):
        yield (
            f"With `candidates: {result['shared_among']}` in its policy, a sample runs until "
            "it decides at this level."
        )
