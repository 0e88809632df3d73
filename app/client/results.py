"""What the client returns. Each has the API's whole reply as `json`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any, Literal

from secondread.app.client import decision_words as words
from secondread.app.errors import Outage

Json = dict[str, Any]
Decision = Literal["PASS", "FAIL", "INSUFFICIENT_EVIDENCE", "MANUAL_REVIEW"]


class IncompleteRun(Outage):
    """The run did not complete, so no rule was evaluated."""

    json: Json


@dataclass(frozen=True)
class Run:
    name: str
    url: str
    cases: int
    summary: str
    json: Json = field(repr=False)


@dataclass(frozen=True)
class Queue:
    id: int
    url: str
    review_url: str
    cases: int
    notices: list[str]
    json: Json = field(repr=False)


class Rule:
    """One rule's result, which is true only on PASS. A figure that is unknown or hidden is None."""

    def __init__(self, json: Json) -> None:
        self.json = json
        self.id: str = json["id"]
        self.decision: Decision = json["decision"]
        self.passed: bool = self.decision == "PASS"
        self.reason: str = json["reason"]
        self.estimate: float | None = json["estimate"]
        self.lower: float | None = json["lower"]
        self.upper: float | None = json["upper"]
        self.sentence: str = json["sentence"]

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return f"{self.decision} {self.id}: {words.paragraph(self.json)}"

    def __repr__(self) -> str:
        return f"<{self.decision} {self.id}: {self.sentence}>"


class Result:
    """A decision on a run, which is true only on PASS. An error is raised, and never a Result."""

    def __init__(self, json: Json) -> None:
        self.json = json
        self.decision: Decision = json["decision"]
        self.passed: bool = self.decision == "PASS"
        # What the command would exit with: 0 also where the policy does not block.
        self.exit_code: int = json["exit_code"]
        self.sentence: str = json["sentence"]
        self.rules = [Rule(rule) for rule in json["rules"]]
        # A sentence for each segment that surely misses a rule which the whole run passes.
        self.notices: list[str] = [notice["sentence"] for notice in json.get("notices", [])]

    @property
    def needs_queue(self) -> bool:
        """Whether it is undecided, and a rule waits for a queue that is not open yet."""
        steps = [rule.json["next_step"] for rule in self.rules]
        return self.decision != "FAIL" and any(s and s["action"] == "sample" for s in steps)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join([self._title, self.sentence, *self.notices, *map(str, self.rules)])

    def __repr__(self) -> str:
        # pytest cuts a long one in the middle, so this has only the rule that decided.
        deciding = next((rule for rule in self.rules if rule.decision == self.decision), None)
        if self.passed or deciding is None:
            return f"<{self._title}. {self.sentence}>"
        return f"<{self._title}. {deciding.id}: {deciding.sentence}>"

    def _repr_html_(self) -> str:
        rules = [rule.json for rule in self.rules]
        rows = [_row("th", words.COLUMNS), *(_row("td", words.cells(rule)) for rule in rules)]
        notes = [f"<li><b>{escape(r['id'])}</b>: {escape(words.paragraph(r))}</li>" for r in rules]
        # Without these classes, a notebook sets what stands between two $ as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<h3>{words.SIGNS[self.decision]} {escape(self._title)}</h3>"
            f"<p>{escape(' '.join([self.sentence, *self.notices]))}</p>"
            f"<table>{''.join(rows)}</table><ul>{''.join(notes)}</ul></div>"
        )

    @property
    def _title(self) -> str:
        return f"{self.decision}: {words.subject(self.json)}"


class Candidates(Mapping[str, Result]):
    """Each candidate's decision, by its run's name. It is true only if every one passes."""

    def __init__(self, json: Json) -> None:
        self.json = json
        self.passing: list[str] = json["passed"]
        self.exit_code: int = json["exit_code"]
        self.sentence: str = json["sentence"]
        self._results = {one["run"]: Result(one) for one in json["candidates"]}
        self.passed: bool = all(self._results.values())

    def __getitem__(self, run: str) -> Result:
        return self._results[run]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<Against {self.json['baseline']}. {self.sentence}>"


def decided(json: Json) -> Json:
    """The reply, unless it has no decision."""
    if json["decision"] is None:
        error = IncompleteRun(json["sentence"])
        error.json = json
        raise error
    return json


def _row(tag: str, cells: Iterable[str]) -> str:
    row = "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{row}</tr>"
