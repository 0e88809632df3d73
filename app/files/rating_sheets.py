"""How a sheet of ratings is laid out: a row a rating (long), a column a rater (wide), or a row."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import orjson

from secondread.app.errors import Refusal
from secondread.app.files.case_ids import id_columns, joined_id
from secondread.app.files.cells import id_text, is_missing, name_key, quoted
from secondread.app.files.documents import Records
from secondread.app.files.rating_records import Answer, Answers, RatingOptions
from secondread.app.files.rating_values import number_in, verdict_in
from secondread.app.files.rows import listing
from secondread.app.names import folded

# The usual names of each column. A name in an earlier group wins over any in a later one.
_CASE = ("caseid", "case itemid item unitid unit taskid task sampleid sample subject", "id")
_RATER = (
    "annotator",
    "rater raterid annotatorid reviewer reviewerid coder labeller labeler participant",
    "participantid worker workerid judge user userid",
)
_VALUE = (
    "value",
    "rating score label verdict grade",
    "judgment judgement annotation choice answer",
)
USUAL_COLUMNS = " ".join((*_CASE, *_RATER, *_VALUE)).split()
_QUESTION = ("criterion", "criteria", "dimension", "aspect", "attribute", "metric", "question")
_NOT_A_RATER = re.compile(
    r"input|output|text|question|prompt|response|answer|date|time|timestamp|duration|id|column\d+"
    r"|n|count|match|correct|answerkey|correct(answer|label)|true(label|value)|label|target"
)
# Nor is a column with one of these words in its name, such as "Gold label" or ann_notes.
_NOT_A_RATERS_WORD = re.compile(
    r"gold(en)?|goldstandard|key|truth|groundtruth|gt|reference|expected|final|resolved|resolution"
    r"|adjudicat(ed|ion)|majority|consensus|agreed?|agreement|disagree(ment)?|mean|average|avg"
    r"|median|mode|total|sum|sd|std|stdev|variance|diff|difference|notes?|comments?|remarks?"
)
_WORD = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|\d+|[^\W\d_]+")
# Alone, these do not make a sheet long: a wide one can have a judge as a rater, or show the answer.
_ALSO_IN_WIDE = ("judge", "answer")
_MOST_PARTS_TRIED = 6


def read_sheet(records: Records, options: RatingOptions) -> Answers:
    sheet = _Sheet(records, options)
    return Answers(sheet.answers(), notes=sheet.notes)


class _Sheet:
    def __init__(self, records: Records, options: RatingOptions) -> None:
        self._columns = records.columns
        self._rows = list(records.rows)
        self._problems = records.problems
        self._options = options
        self.notes: list[str] = []

    def answers(self) -> list[Answer]:
        options = self._options
        if options.transpose:
            return self._by_row(self._named(options.rater_column or self._columns[0]))
        case = self._case_columns()
        if options.raters and all(id_columns(name, self._columns) for name in options.raters):
            return self._wide(case, [self._named(name) for name in options.raters])
        rater = self._column("rater", options.rater_column, _RATER)
        value = self._column("value", options.value_column, _VALUE)
        telling = [one for one in (rater, value) if one and name_key(one) not in _ALSO_IN_WIDE]
        is_named = options.rater_column or options.value_column
        is_long = telling or is_named or options.case_column or self._repeats(case)
        if rater and value and case and is_long:
            return self._long(case, rater, value)
        if rater and value and (telling or is_named):
            raise self._which_case(case, rater, value, "has no column that is plainly the case")
        first = self._columns[0]
        if (
            telling == [first]
            and rater == first
            and not (case or is_named or self._repeats([first]))
        ):
            return self._by_row(first)
        if telling or is_named:
            role = "rater" if value else "value"
            raise self._unclear(
                f"has no column that is plainly the {role}. Name it with --{role}-column or, "
                "if each rater has a column, name each with --rater"
            )
        return self._wide(case, [self._named(name) for name in options.raters])

    def _unclear(self, cause: str) -> Refusal:
        filename = self._problems.filename
        return Refusal(f"{filename} {cause}. Its columns are: {listing(self._columns)}.")

    def _named(self, name: str) -> str:
        found = id_columns(name, self._columns)
        if len(found) != 1:
            raise self._unclear(f"has no column {quoted(name)}")
        return found[0]

    def _case_columns(self) -> list[str]:
        if given := self._options.case_column:
            return id_columns(given, self._columns) or [self._named(given)]
        found = self._column("case", None, _CASE)
        return [found] if found else []

    def _column(self, role: str, given: str | None, usual: Sequence[str]) -> str | None:
        if given:
            return self._named(given)
        for names in usual:
            found = [column for column in self._columns if name_key(column) in names.split()]
            if len(found) > 1:
                raise self._unclear(
                    f"could have the {role} in any of {listing(found)}. "
                    f"Name one with --{role}-column"
                )
            if found:
                return found[0]
        return None

    def _cells(self, columns: Sequence[str]) -> list[str]:
        """Each row's cell, or its cells as one id."""
        if len(columns) == 1:
            return [_text(record.get(columns[0])) for _, record in self._rows]
        return [joined_id(_text(record.get(one)) for one in columns) for _, record in self._rows]

    def _values(self, column: str) -> set[str]:
        return {cell.casefold() for cell in set(self._cells([column])) if not is_missing(cell)}

    def _repeats(self, columns: Sequence[str]) -> bool:
        return len(set(self._cells(columns))) < len(self._rows)

    def _say_what_was_read(self, layout: str, used: Sequence[str]) -> None:
        self.notes.append(layout)
        if unused := [column for column in self._columns if column not in used]:
            self.notes.append(f"Columns left out: {listing(unused)}.")

    def _long(self, case: list[str], rater: str, value: str) -> list[Answer]:
        # Our own export of every label also has those that were revised or taken back.
        if {"status", "label_id", "replaces"} <= set(self._columns):
            self._rows = [row for row in self._rows if row[1].get("status") == "standing"]
            self.notes.append("Read only the labels that stand.")
        used = [*case, rater, value]
        if question := self._keep_one_question(case, used):
            used.append(question)
        cases = self._cells(case)
        raters = self._cells([rater])
        has_repeats = len(set(zip(cases, raters, strict=True))) < len(cases)
        if has_repeats and self._case_parts(case, rater, value):
            raise self._which_case(case, rater, value, "has cases that one rater rated twice")
        self._say_what_was_read(
            f"Read a row a rating: the case in {listing(case)}, the rater in {quoted(rater)} and "
            f"the value in {quoted(value)}.",
            used,
        )
        values = self._cells([value])
        numbers = (number for number, _ in self._rows)
        return [Answer(*cells) for cells in zip(numbers, cases, raters, values, strict=True)]

    def _keep_one_question(self, case: list[str], used: list[str]) -> str | None:
        """Returns the column that the rows were chosen by."""
        wanted = self._options.question
        for column in self._columns:
            if column in used or name_key(column) not in _QUESTION:
                continue
            asked = self._cells([column])
            chosen = [
                row
                for row, question in zip(self._rows, asked, strict=True)
                if wanted and folded(question) == folded(wanted)
            ]
            if chosen:
                self._rows = chosen
                return column
            # A column "question" may hold each case's text, and then no case has two.
            is_text = name_key(column) == "question"
            varies = len(set(self._cells([*case, column]))) > len(set(self._cells(case)))
            if varies if is_text else len(set(asked)) > 1:
                raise self._unclear(
                    f"has several questions in {quoted(column)}: {listing(dict.fromkeys(asked))}. "
                    "Choose one with --question"
                )
        if wanted:
            raise self._unclear(f"has no question {quoted(wanted)}")
        return None

    def _case_parts(self, case: list[str], rater: str, value: str) -> list[str]:
        """The fewest columns that make cases which raters share, and nobody rates twice."""
        others = [column for column in self._columns if column not in (*case, rater, value)]
        for size in (1, 2):
            for more in combinations(others[:_MOST_PARTS_TRIED], size):
                parts = [*case, *more]
                if not self._repeats([*parts, rater]) and self._repeats(parts):
                    return parts
        return []

    def _which_case(self, case: list[str], rater: str, value: str, cause: str) -> Refusal:
        parts = "+".join(self._case_parts(case, rater, value)) or "COLUMN"
        flag = f"--case-column {shlex.quote(parts)}"
        return self._unclear(f"{cause}. Name the columns that make a case, as in {flag}")

    def _by_row(self, rater: str) -> list[Answer]:
        cases = [column for column in self._columns if column != rater]
        cases = _without_keys_and_summaries(cases)
        self._say_what_was_read(
            f"Read a row a rater, named in {quoted(rater)}, and a column a case.", [rater, *cases]
        )
        names = self._cells([rater])
        # Raters who were named are picked out later, whatever the layout.
        raters = set(names if self._options.raters else _without_keys_and_summaries(names))
        if others := [one for one in names if one not in raters]:
            self.notes.append(f"Rows left out: {listing(others)}.")
        return [
            Answer(number, case, name, _text(record.get(case)))
            for (number, record), name in zip(self._rows, names, strict=True)
            if name in raters
            for case in cases
        ]

    def _wide(self, case: list[str], raters: list[str]) -> list[Answer]:
        is_plain = bool(case or raters)
        case = case or self._first_as_case(raters)
        raters = raters or self._raters(case)
        if case and not is_plain and len(raters) > len(self._rows):
            raise self._unclear(
                "has more columns than rows. If each row is a rater, add --transpose. "
                f"If it is a case, add --case-column {shlex.quote(case[0])}"
            )
        where = f"named in {listing(case)}" if case else "with no id"
        self._say_what_was_read(
            f"Read a column a rater, and a row a case, {where}.", [*case, *raters]
        )
        names = self._cells(case) if case else [f"{self._problems.unit} {n}" for n, _ in self._rows]
        return [
            Answer(number, name, rater, _text(record.get(rater)))
            for (number, record), name in zip(self._rows, names, strict=True)
            for rater in raters
        ]

    def _first_as_case(self, raters: Sequence[str]) -> list[str]:
        """Empty if the first column is a rater's too, and so each row is a case with no id."""
        first, *others = self._columns
        if first in raters:
            return []
        own = self._values(first)
        is_rater = own and self._repeats([first]) and own <= set().union(*map(self._values, others))
        return [] if is_rater and not raters else [first]

    def _raters(self, case: list[str]) -> list[str]:
        columns = _without_keys_and_summaries([one for one in self._columns if one not in case])
        if wanted := self._options.question:
            columns = [column for column in columns if name_key(wanted) in _ends(column)]
            if not columns:
                raise self._unclear(f"has no question {quoted(wanted)}")
        given = {column: values for column in columns if (values := self._values(column))}
        if len(given) < 2:
            raise self._unclear(
                "needs columns for case, rater and value, or a column for each rater, "
                "which --rater can name"
            )
        if all(folded(column) in ("pass", "fail", "yes", "no") for column in given):
            raise self._unclear("has no header. Add a first row that names the raters")
        if question := _question_among(list(given)):
            raise self._unclear(
                "seems to hold several questions. Choose the part of the columns' names that is "
                f"one, as in --question {shlex.quote(question)}, or name each column with --rater"
            )
        if strangers := _strangers(given):
            raise self._unclear(
                f"has {listing(strangers)}, with values unlike the other columns'. "
                "Name each rater's column with --rater"
            )
        return list(given)


def _text(value: Any) -> str:
    try:
        return id_text(value)
    except ValueError:
        return orjson.dumps(value).decode()


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]


def _without_keys_and_summaries(names: list[str]) -> list[str]:
    names = [name for name in names if not _NOT_A_RATER.fullmatch(name_key(name))]
    # Max is a person's name, except beside Min.
    extremes = {"min", "max"} if {"min", "max"} <= set(map(name_key, names)) else set()
    others = [
        name
        for name in names
        if name_key(name) not in extremes
        and not any(map(_NOT_A_RATERS_WORD.fullmatch, _words(name)))
    ]
    # Where all have such a word, as final_ann and final_bob do, it is the question's name.
    return others or names


def _splits(column: str) -> Iterator[tuple[str, str]]:
    words = _words(column)
    return (("".join(words[:cut]), "".join(words[cut:])) for cut in range(1, len(words)))


def _ends(column: str) -> set[str]:
    return {end for split in _splits(column) for end in split}


def _question_among(columns: list[str]) -> str | None:
    """One question, if names such as fluency_ann, fluency_bob and accuracy_ann make a grid."""
    splits = [split for column in columns for split in _splits(column)]
    starts = Counter(start for start, _ in splits)
    ends = Counter(end for _, end in splits)
    corners = [start for start, end in splits if starts[start] > 1 and ends[end] > 1]
    return corners[0] if len(set(corners)) > 1 else None


def _strangers(given: dict[str, set[str]]) -> list[str]:
    """Columns that read like no other: raters of one question use much the same values."""
    kinds = {column: {_kind(value) for value in values} for column, values in given.items()}
    users = Counter(kind for used in kinds.values() for kind in used)
    sizes = {
        column: max(abs(number_in(value) or 0) for value in values)
        for column, values in given.items()
    }
    usual_size = sorted(sizes.values())[(len(sizes) - 1) // 2]
    return [
        column
        for column, used in kinds.items()
        if all(users[kind] == 1 for kind in used) or sizes[column] > 5 * usual_size > 0
    ]


def _kind(value: str) -> str:
    return "a number" if number_in(value) is not None else verdict_in(value) or value
