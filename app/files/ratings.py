"""Any sheet of ratings, with a row a rating (long) or a column a rater (wide)."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, BinaryIO, NamedTuple

import orjson

from app.errors import Refusal
from app.files import label_studio
from app.files.cells import (
    NO_VALUE,
    Problems,
    id_text,
    name_key,
    parse_number,
    parse_verdict,
    quoted,
)
from app.files.documents import Record, read_records
from app.files.label_studio import Answer
from app.files.rows import listing
from app.names import folded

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
_NOT_A_RATER = re.compile(
    r"(input|output|expected|text|question|prompt|response|answer|notes?|comments?|remarks?|date"
    r"|time|timestamp|duration|mean|average|avg|median|total|sum|majority|consensus|id|column\d+)"
)
_SUMMARY_ROW = re.compile("(grand)?total|sum|mean|average|avg|median|sd|std(dev)?|stdev|count")
# Alone, these do not make a sheet long: a wide one can have a judge as a rater, or show the answer.
_ALSO_IN_WIDE = ("judge", "answer")
# Among numbers, statistics programs write these for a rating that was not given.
_NOT_GIVEN = {".", "·", "*"}


class Rating(NamedTuple):
    """`value` has one spelling in a file: "pass", "fail", "cant_tell", "3.5", or the label."""

    case: str
    rater: str
    value: str


def read_ratings(
    stream: BinaryIO,
    filename: str,
    *,
    case_column: str | None = None,
    rater_column: str | None = None,
    value_column: str | None = None,
    rater_columns: Sequence[str] = (),
    encoding: str | None = None,
) -> list[Rating]:
    """The columns need naming only where the sheet is ambiguous. Blank ratings are left out.

    `rater_columns` are those of a wide sheet. For Label Studio, `value_column` names the question.
    """
    given = [name for name in (case_column, rater_column, value_column, *rater_columns) if name]
    usual = " ".join((*_CASE, *_RATER, *_VALUE)).split()
    records = read_records(stream, filename, expect=[*given, *usual], encoding=encoding)
    problems = records.problems
    if label_studio.is_export(records):
        answers = label_studio.read_answers(records, value_column)
    else:
        sheet = _Sheet(records.columns, list(records.rows), problems)
        case = sheet.column("case", case_column, _CASE)
        rater = None if rater_columns else sheet.column("rater", rater_column, _RATER)
        value = None if rater_columns else sheet.column("value", value_column, _VALUE)
        telling = [one for one in (rater, value) if one and name_key(one) not in _ALSO_IN_WIDE]
        if rater and value and case and (telling or given or sheet.repeats(case)):
            answers = list(sheet.long(case, rater, value))
        elif telling or ((rater_column or value_column) and not rater_columns):
            absent = "case" if rater and value else "rater" if value else "value"
            raise sheet.unclear(f"has no column that is plainly the {absent}. Name it")
        else:
            case = case or sheet.first_as_case(rater_columns)
            raters = [sheet.named(name) for name in rater_columns] or sheet.raters(case)
            answers = list(sheet.wide(case, raters))
    ratings = _ratings(answers, problems)
    problems.raise_if_any()
    if not ratings:
        raise Refusal(f"{filename} holds no ratings.")
    return ratings


class _Sheet:
    def __init__(self, columns: list[str], rows: list[Record], problems: Problems) -> None:
        self._columns, self._rows, self._problems = columns, rows, problems

    def unclear(self, cause: str) -> Refusal:
        filename = self._problems.filename
        return Refusal(f"{filename} {cause}. Its columns are: {listing(self._columns)}.")

    def named(self, name: str) -> str:
        for column in self._columns:
            if name_key(column) == name_key(name):
                return column
        raise self.unclear(f"has no column {quoted(name)}")

    def column(self, role: str, given: str | None, usual: Sequence[str]) -> str | None:
        if given:
            return self.named(given)
        for names in usual:
            found = [column for column in self._columns if name_key(column) in names.split()]
            if len(found) > 1:
                raise self.unclear(f"could have the {role} in any of {listing(found)}. Name one")
            if found:
                return found[0]
        return None

    def repeats(self, column: str) -> bool:
        return len(self._values(column)) < len(self._rows)

    def first_as_case(self, raters: Sequence[str]) -> str | None:
        """None if the first column is a rater's too, and so each row is a case with no id."""
        first, *others = self._columns
        if name_key(first) in map(name_key, raters):
            return None
        own = self._values(first)
        is_rater = own and self.repeats(first) and own <= set().union(*map(self._values, others))
        return None if is_rater and not raters else first

    def _values(self, column: str) -> set[str]:
        return {_text(record.get(column)).casefold() for _, record in self._rows} - NO_VALUE

    def raters(self, case: str | None) -> list[str]:
        given = {
            column: self._values(column)
            for column in self._columns
            if column != case and not _NOT_A_RATER.fullmatch(name_key(column))
        }
        given = {column: values for column, values in given.items() if values}
        if len(given) < 2:
            raise self.unclear(
                "needs columns for case, rater and value, or a column for each rater"
            )
        if all(folded(column) in ("pass", "fail", "yes", "no") for column in given):
            raise self.unclear("has no header. Add a first row that names the raters")
        if strangers := _strangers(given):
            raise self.unclear(
                f"has {listing(strangers)}, with values unlike the other columns'. "
                "Name the raters' columns"
            )
        return list(given)

    def long(self, case: str, rater: str, value: str) -> Iterator[Answer]:
        # Our own export of every label also has those that were revised or taken back.
        is_export = {"status", "label_id", "replaces"} <= set(self._columns)
        for row, record in self._rows:
            if not is_export or record.get("status") == "standing":
                who = (_text(record.get(case)), _text(record.get(rater)))
                yield row, *who, _text(record.get(value))

    def wide(self, case: str | None, raters: list[str]) -> Iterator[Answer]:
        for row, record in self._rows:
            name = _text(record.get(case)) if case else f"{self._problems.unit} {row}"
            for rater in raters:
                yield row, name, rater, _text(record.get(rater))


def _text(value: Any) -> str:
    try:
        return id_text(value)
    except ValueError:
        return orjson.dumps(value).decode()


def _strangers(given: dict[str, set[str]]) -> list[str]:
    """Columns that read like no other: raters of one question use much the same values."""
    kinds = {column: {_kind(value) for value in values} for column, values in given.items()}
    users = Counter(kind for used in kinds.values() for kind in used)
    sizes = {column: max(map(abs, _numbers(values)), default=0) for column, values in given.items()}
    usual_size = sorted(sizes.values())[(len(sizes) - 1) // 2]
    return [
        column
        for column, used in kinds.items()
        if all(users[kind] == 1 for kind in used) or sizes[column] > 5 * usual_size > 0
    ]


def _kind(value: str) -> str:
    return "a number" if _numbers({value}) else _read(parse_verdict, value) or value


def _numbers(values: set[str]) -> list[float]:
    return [number for value in values if (number := _read(parse_number, value)) is not None]


def _read(parse: Callable[[str], Any], text: str) -> Any:
    with suppress(ValueError):
        return parse(text)
    return None


def _ratings(answers: list[Answer], problems: Problems) -> list[Rating]:
    counts = Counter(value for *_, value in answers if value)
    spelling = _spellings(counts)
    raters: dict[str, str] = {}
    row_of: dict[tuple[str, str], int] = {}
    # Only at the foot: further up, "mean" may be a word that was rated.
    foot = takewhile(lambda answer: _SUMMARY_ROW.fullmatch(name_key(answer[1])), reversed(answers))
    summaries = {row for row, *_ in foot}
    ratings = []
    for row, case, rater, written in answers:
        value = spelling.get(written)
        if value is None:
            continue
        rater = raters.setdefault(folded(rater), rater)
        if isinstance(value, ValueError):
            problems.add(row, f"{value}, and the other ratings are numbers")
        elif row in summaries and _SUMMARY_ROW.fullmatch(name_key(case)):
            problems.add(row, f"{quoted(case)} looks like a summary, not a case. Remove the row")
        elif not case or not rater:
            problems.add(row, f"has a rating but no {'rater' if case else 'case'}")
        elif (case, rater) in row_of:
            earlier = f"{problems.unit} {row_of[case, rater]}"
            problems.add(row, f"{quoted(rater)} already rated {quoted(case)} in {earlier}")
        else:
            row_of[case, rater] = row
            ratings.append(Rating(case, rater, value))
    return ratings


def _spellings(counts: Counter[str]) -> dict[str, str | ValueError]:
    """One spelling for each value, chosen by what the file's values are as a whole."""
    written = [text for text in counts if text.casefold() not in NO_VALUE | {"nan"}]
    numeric = {text for text in written if re.fullmatch(r"[-+−]?[\d.,' ]*\d([eE][-+]?\d+)?", text)}
    written = [text for text in written if not (numeric and text in _NOT_GIVEN)]
    verdicts = {text: _read(parse_verdict, text) for text in written}
    if all(verdicts.values()) and any(
        verdicts[text] != "cant_tell" for text in {*written} - numeric
    ):
        return verdicts
    if sum(counts[text] for text in numeric) > 0.8 * sum(counts[text] for text in written):
        return {text: _number(text, verdicts[text]) for text in written}
    # Among labels, "None" may well be one.
    labels = [text for text in counts if text in verdicts or text.casefold() == "none"]
    first: dict[str, str] = {}
    # Beside a further label such as "partly", P and pass are still one value.
    alike = verdicts if {"pass", "fail"} & set(map(folded, written)) else {}
    return {text: first.setdefault(alike.get(text) or folded(text), text) for text in labels}


def _number(text: str, verdict: str | None) -> str | ValueError:
    try:
        return verdict if verdict == "cant_tell" else f"{parse_number(text):.15g}"
    except ValueError as error:
        return error
