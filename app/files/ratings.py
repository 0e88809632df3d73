"""Any file of ratings: a sheet in one of its layouts, or a Label Studio export."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, BinaryIO, NamedTuple

from secondread.app.errors import Refusal
from secondread.app.files import label_studio
from secondread.app.files.cells import Problems, name_key, quoted
from secondread.app.files.documents import read_records
from secondread.app.files.rating_records import Answer, RatingOptions, Shape
from secondread.app.files.rating_sheets import USUAL_COLUMNS, read_sheet
from secondread.app.files.rating_values import read_spellings
from secondread.app.files.rows import listing
from secondread.app.names import folded

_SUMMARY_ROW = re.compile("(grand)?total|sum|mean|average|avg|median|sd|std(dev)?|stdev|count")


class Rating(NamedTuple):
    """A single `value` has one spelling in a file: "pass", "cant_tell", "3.5", or the label."""

    case: str
    rater: str
    value: Any


@dataclass(frozen=True)
class Ratings:
    given: list[Rating]
    # Sentences on how the file was read, and what was left out.
    notes: list[str]
    shape: Shape
    # For spans: the text of each case.
    texts: Mapping[str, str]


def read_ratings(stream: BinaryIO, filename: str, options: RatingOptions | None = None) -> Ratings:
    """Blank ratings are left out."""
    options = options or RatingOptions()
    named = (options.case_column, options.rater_column, options.value_column, *options.raters)
    records = read_records(
        stream,
        filename,
        expect=[*filter(None, named), *USUAL_COLUMNS],
        encoding=options.encoding,
        sheet=options.sheet,
        quotes=options.quotes,
        is_export=label_studio.is_task,
    )
    problems = records.problems
    is_export = not records.is_table and any(map(label_studio.is_task, records.first))
    if is_export:
        read = label_studio.read_annotations(records, options.question or options.value_column)
    else:
        read = read_sheet(records, options)
    notes = [*records.notes, *read.notes]
    answers = _of_raters(read.answers, options.raters, filename)
    if read.shape == "value":
        spellings = read_spellings(Counter(one.value for one in answers if one.value), options)
        notes += spellings.notes
        answers = _respelled(answers, spellings.values, problems)
    _check_the_foot(answers, problems)
    given = _once_each(answers, problems, is_export)
    problems.raise_if_any()
    if not given:
        raise Refusal(f"{filename} holds no ratings.", notes)
    return Ratings(given, notes, read.shape, read.texts)


def _of_raters(answers: list[Answer], wanted: Sequence[str], filename: str) -> list[Answer]:
    if not wanted:
        return answers
    keys = {name: name_key(name) for name in dict.fromkeys(answer.rater for answer in answers)}
    if absent := [name for name in wanted if name_key(name) not in keys.values()]:
        raise Refusal(f"{filename} has no rater {listing(absent)}. It has: {listing(keys)}.")
    chosen = set(map(name_key, wanted))
    return [answer for answer in answers if keys[answer.rater] in chosen]


def _respelled(
    answers: list[Answer], values: dict[str, str | ValueError], problems: Problems
) -> list[Answer]:
    kept = []
    for row, case, rater, written in answers:
        value = values.get(written)
        if isinstance(value, ValueError):
            cause = f"{value}, and the other ratings are numbers"
            problems.add(row, f"{cause}. Correct it, or name it with --missing or --label")
        elif value is not None:
            kept.append(Answer(row, case, rater, value))
    return kept


def _check_the_foot(answers: list[Answer], problems: Problems) -> None:
    """Only the foot: further up, "mean" may be a word that was rated."""
    for one in takewhile(lambda one: _SUMMARY_ROW.fullmatch(name_key(one.case)), reversed(answers)):
        problems.add(
            one.row, f"{quoted(one.case)} looks like a summary, not a case. Remove the row"
        )


def _once_each(answers: list[Answer], problems: Problems, is_export: bool) -> list[Rating]:
    first: dict[str, str] = {}
    names = dict.fromkeys(answer.rater for answer in answers)
    raters = {name: first.setdefault(folded(name), name) for name in names}
    row_of: dict[tuple[str, str], int] = {}
    ratings = []
    for row, case, written, value in answers:
        rater = raters[written]
        if not case or not rater:
            problems.add(row, f"has a rating but no {'rater' if case else 'case'}")
        elif (case, rater) not in row_of:
            row_of[case, rater] = row
            ratings.append(Rating(case, rater, value))
        elif is_export:
            problems.add(
                None,
                f"task {quoted(case)} has two answers by annotator {quoted(rater)}, as after "
                "“Create copy”. Delete one annotation in Label Studio, and export again",
            )
        else:
            earlier = f"{problems.unit} {row_of[case, rater]}"
            problems.add(row, f"{quoted(rater)} already rated {quoted(case)} in {earlier}")
    return ratings
