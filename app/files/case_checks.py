"""What every imported case must satisfy, whatever kind of file it came from."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import orjson

from secondread.app.errors import Refusal
from secondread.app.files.case_parts import as_passages, as_steps
from secondread.app.files.cells import Problems, name_key, quoted
from secondread.app.files.import_options import ImportOptions
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.files.rows import listing
from secondread.app.files.sources import MAX_CASES, too_many_cases
from secondread.app.remedies import remedy
from secondread.app.wording import counted

MAX_ID_CHARACTERS = 500
MAX_NAME_CHARACTERS = 200
MAX_CRITERIA = 500
MAX_DEPTH = 100

_BACKSLASH = ord("\\")


@dataclass(slots=True)
class _Criterion:
    """What the options say of a criterion, and what its scores have shown so far."""

    name: str
    deterministic: bool = False
    judge: str | None = None
    judge_version: str | None = None
    given_scale: tuple[float, float] | None = None
    scale: tuple[float, float] | None = None
    first_verdict_row: int = 0
    first_number_row: int = 0
    # The extremes among the numbers that came before any scale, each with its row.
    lowest: tuple[float, int] = (math.inf, 0)
    highest: tuple[float, int] = (-math.inf, 0)


class CaseChecker:
    """Applies the options to each case, and notes what is wrong with it in `problems`."""

    def __init__(self, options: ImportOptions, problems: Problems) -> None:
        self._options = options
        self._problems = problems
        self._off_scale: Counter[str] = Counter()
        self._left_out: set[str] = set()
        self._row_of_id: dict[str, int] = {}
        self._by_spelling: dict[str, _Criterion] = {}
        self._by_key: dict[str, _Criterion] = {}

    def start_run(self) -> None:
        self._row_of_id = {}
        self._off_scale.clear()

    @property
    def notes(self) -> list[str]:
        notes = [
            f"{name} has {counted(count, 'score')} off its scale, now missing."
            for name, count in self._off_scale.items()
        ]
        if self._left_out:
            notes.append(f"Left out of passages and steps: {listing(sorted(self._left_out))}.")
        return notes

    def check(self, row: int, case: CaseRecord) -> None:
        add = self._problems.add
        if not case.id:
            add(row, "has no id")
        elif len(case.id) > MAX_ID_CHARACTERS:
            add(row, f"the id is over the limit of {MAX_ID_CHARACTERS} characters")
        elif case.id in self._row_of_id:
            earlier = f"{self._problems.unit} {self._row_of_id[case.id]}"
            add(row, f"the id {quoted(case.id)} is already used in {earlier}")
        else:
            self._row_of_id[case.id] = row
            if len(self._row_of_id) > MAX_CASES:
                raise too_many_cases(self._problems.filename)
        if case.input is None:
            add(row, "has no input")
        if case.output is None and case.error is None and not self._options.dataset:
            add(row, "has neither an output nor an error")
        if fault := storage_fault(case):
            add(row, fault)
            return
        if case.context is not None or case.steps is not None:
            self._shape_parts(row, case)
        scores = {}
        for name, score in case.scores.items():
            criterion = self._by_spelling.get(name) or self._meet(row, name)
            if criterion.name in scores:
                add(row, f"has two scores for {quoted(criterion.name)}")
            scores[criterion.name] = score
            self._check_score(row, criterion, score)
        case.scores = scores

    def finish(self) -> None:
        """Notes what only the whole file can show, and raises if anything was wrong."""
        options = self._options
        unit = self._problems.unit
        for criterion in self._by_key.values():
            name = quoted(criterion.name)
            for number, row in (criterion.lowest, criterion.highest):
                if row and criterion.scale:
                    self._check_on_scale(row, criterion, number, criterion.scale)
            if criterion.first_verdict_row and criterion.scale:
                self._problems.add(criterion.first_verdict_row, f"{name} has a scale but no number")
            elif criterion.first_verdict_row and criterion.first_number_row:
                self._problems.add(
                    criterion.first_number_row,
                    f"{name} is a number here, but pass or fail in {unit} "
                    f"{criterion.first_verdict_row}",
                )
        named = (*options.deterministic, *options.scales, *options.judges, *options.judge_versions)
        known = listing(criterion.name for criterion in self._by_key.values()) or "none"
        for name in (*named, *options.grades):
            if name_key(name) not in self._by_key:
                self._problems.add(None, f"no case has a score {quoted(name)}. Criteria: {known}")
        self._problems.raise_if_any()

    def _shape_parts(self, row: int, case: CaseRecord) -> None:
        case.context = as_passages(case.context, self._left_out)
        try:
            case.steps = as_steps(case.steps, self._left_out)
        except ValueError as error:
            self._problems.add(row, str(error))

    def _meet(self, row: int, name: str) -> _Criterion:
        options = self._options
        key = name_key(name)
        if not key or len(name) > MAX_NAME_CHARACTERS:
            self._problems.add(
                row, f"a criterion needs a name of 1 to {MAX_NAME_CHARACTERS} letters"
            )
        if len(self._by_spelling) >= MAX_CRITERIA:
            raise Refusal(
                f"{self._problems.filename} is over the limit of {MAX_CRITERIA} criteria."
            )

        def given(by_criterion: Any) -> Any:
            return next((by_criterion[one] for one in by_criterion if name_key(one) == key), None)

        criterion = _Criterion(
            name.strip(),
            deterministic=key in map(name_key, options.deterministic),
            judge=given(options.judges),
            judge_version=given(options.judge_versions),
            given_scale=given(options.scales),
        )
        self._by_spelling[name] = self._by_key.setdefault(key, criterion)
        return self._by_spelling[name]

    def _check_score(self, row: int, criterion: _Criterion, score: ScoreRecord) -> None:
        if criterion.judge:
            score.judge = criterion.judge
            score.deterministic = False
        score.judge_version = criterion.judge_version or score.judge_version
        score.deterministic = criterion.deterministic or score.deterministic
        scale = criterion.given_scale or score.scale or criterion.scale
        if criterion.scale and scale != criterion.scale:
            self._problems.add(row, f"{quoted(criterion.name)} has another scale than before")
        else:
            score.scale = criterion.scale = scale
        value = score.value
        if value is None:
            return
        if value is True or value is False:
            criterion.first_verdict_row = criterion.first_verdict_row or row
        elif scale and self._options.off_scale_missing and not scale[0] <= value <= scale[1]:
            score.value = None
            self._off_scale[criterion.name] += 1
        elif scale:
            self._check_on_scale(row, criterion, value, scale)
        else:
            criterion.lowest = min(criterion.lowest, (value, row))
            criterion.highest = max(criterion.highest, (value, row))
            if value not in (0, 1):
                criterion.first_number_row = criterion.first_number_row or row

    def _check_on_scale(
        self, row: int, criterion: _Criterion, number: float, scale: tuple[float, float]
    ) -> None:
        if not scale[0] <= number <= scale[1]:
            self._problems.add(
                row,
                f"{quoted(criterion.name)} is {number:g}, off its scale of "
                f"{scale[0]:g} to {scale[1]:g}",
            )
            if self._options.off_scale_missing:
                self._problems.advise("Give the scale with the first score, or as an option.")
            else:
                how = remedy(command="add --off-scale-missing", page="tick the box for that")
                self._problems.advise(f"Correct the scale or, to count these as missing, {how}.")


def storage_fault(case: CaseRecord) -> str | None:
    content = [case.id, case.input, case.output, case.expected, case.error, case.metadata]
    content += (case.group, case.context, case.steps)
    for name, score in case.scores.items():
        content += (name, score.judge, score.judge_version, score.reason)
    try:
        stored = orjson.dumps(content)
    except TypeError as error:
        if "UTF-8" in str(error):
            return "holds half of a surrogate pair (such as \\ud83d), which is not text"
        if "Integer" in str(error):
            return "holds a whole number that is too large. Put it in quotes"
        return f"is nested more than {MAX_DEPTH} deep"
    if _BACKSLASH in stored and b"\\u0000" in stored.replace(b"\\\\", b""):
        return "holds a NUL character (\\u0000), which cannot be stored"
    brackets = len(stored) - len(stored.translate(None, b"[{"))
    if brackets > MAX_DEPTH and _depth(content) > MAX_DEPTH:
        return f"is nested more than {MAX_DEPTH} deep"
    return None


def _depth(content: Any) -> int:
    if isinstance(content, dict):
        content = list(content.values())
    return 1 + max(map(_depth, content), default=0) if isinstance(content, list) else 0
