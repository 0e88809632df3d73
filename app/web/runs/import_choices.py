"""The import pages' fields, as the options that the command takes as flags."""

import re
from dataclasses import dataclass, replace
from typing import get_args

from flask import request

from secondread.app.errors import Refusal
from secondread.app.files.cells import name_key
from secondread.app.files.grades import Letters
from secondread.app.files.import_options import ImportOptions, parse_scale
from secondread.app.files.run_columns import SCORE_PARTS, USUAL_NAMES, field_of, is_unknown
from secondread.app.files.run_previews import Preview
from secondread.app.files.text_rows import Quotes
from secondread.app.models import Project
from secondread.app.web.shared.forms import fill_in, text_of, whole_number

MAX_COLUMNS_OFFERED = 2_000
MAX_SCORE_ROWS = 500
# The answer to each question about the file is kept in a field whose name starts so.
ANSWER = "answer-"
# A judge's name and version are asked each time, or a new judge could inherit an old one's check.
_REMEMBERED = re.compile(
    r"map-.+|group|score-rows|((\w+-)?column|criterion|scale|deterministic)-\d+"
)


@dataclass(frozen=True)
class ScoreRow:
    criterion: str
    # The guessed column of the score, and of its judge, judge's version and reason.
    columns: dict[str, str]


def reading_options() -> ImportOptions:
    """What must be known before the file's columns can be shown."""
    quotes = text_of(f"{ANSWER}quotes")
    return ImportOptions(
        tool=text_of("tool") or None,
        encoding=text_of("encoding") or None,
        group=text_of("group"),
        sheet=request.form.get(f"{ANSWER}sheet"),
        quotes=next((one for one in get_args(Quotes) if one == quotes), None),
        deterministic=[name.strip() for name in text_of("by-code").split(",") if name.strip()],
        off_scale_missing="off-scale-missing" in request.form,
        dataset="dataset" in request.form,
        merge="merge" in request.form,
        images_as_text="images-as-text" in request.form,
    )


def score_rows(shown: Preview) -> list[ScoreRow]:
    """Each guessed criterion, or else a blank row, and any more that were asked for."""
    guessed = {field_of(field): column for field, column in shown.guess.items()}
    by_key = {(part, name_key(name)): column for (part, name), column in guessed.items()}
    rows = [
        ScoreRow(name, {part: by_key.get((part, name_key(name)), "") for part in SCORE_PARTS})
        for own_part, name in guessed
        if own_part == "score"
    ]
    wanted = (whole_number("score-rows") or len(rows) or 1) + ("add-score" in request.form)
    blank = ScoreRow("", dict.fromkeys(SCORE_PARTS, ""))
    return rows + [blank] * (min(wanted, MAX_SCORE_ROWS) - len(rows))


def remember_choices(project: Project, shown: Preview) -> None:
    choices = {name: text for name, text in request.form.items() if _REMEMBERED.fullmatch(name)}
    project.last_import = {"columns": shown.columns[:MAX_COLUMNS_OFFERED], "choices": choices}


def recall_choices(project: Project, shown: Preview) -> bool:
    """Fill the form in as it last was, if that was for a file with the same columns."""
    last = project.last_import
    if not last or set(last["columns"]) != set(shown.columns[:MAX_COLUMNS_OFFERED]):
        return False
    fill_in(last["choices"])
    return True


def with_columns(options: ImportOptions, shown: Preview) -> ImportOptions:
    mapping = {field: column for field in USUAL_NAMES if (column := text_of(f"map-{field}"))}
    if second := text_of("map-id-also"):
        mapping["id"] = f"{mapping['id']}+{second}" if "id" in mapping else second
    deterministic = list(options.deterministic)
    scales = {}
    judges = {}
    versions = {}
    grades: dict[str, Letters] = {}
    for number in range(len(score_rows(shown))):
        column = text_of(f"column-{number}")
        if not column:
            continue
        name = text_of(f"criterion-{number}") or field_of(column)[1] or column
        if f"score.{name}" in mapping:
            raise Refusal(f"Two scores are named '{name}'.")
        mapping[f"score.{name}"] = column
        for part in ("judge", "judge_version", "reason"):
            if source := text_of(f"{part}-column-{number}"):
                mapping[f"{part}.{name}"] = source
        if f"deterministic-{number}" in request.form:
            deterministic.append(name)
        if judge := text_of(f"judge-{number}"):
            judges[name] = judge
        if version := text_of(f"version-{number}"):
            versions[name] = version
        if scale := text_of(f"scale-{number}"):
            scales[name] = _scale(name, scale)
        for letters in get_args(Letters):
            if letters == text_of(f"{ANSWER}grades{name}"):
                grades[name] = letters
    return replace(
        options,
        mapping=mapping | _left_out(shown, mapping),
        make_ids="id" not in mapping,
        deterministic=deterministic,
        scales=scales,
        judges=judges,
        judge_versions=versions,
        grades=grades,
    )


def _scale(criterion: str, written: str) -> tuple[float, float]:
    try:
        return parse_scale(written)
    except ValueError as error:
        raise Refusal(f"The scale of '{criterion}': {error}.") from error


def _left_out(shown: Preview, mapping: dict[str, str]) -> dict[str, str]:
    """A column that is named like a field, or was guessed to be one, and was then deselected."""
    return {
        f"metadata.{column}": column
        for column in shown.columns[:MAX_COLUMNS_OFFERED]
        if column not in mapping.values()
        and (
            field_of(column)[0] in (*USUAL_NAMES, *SCORE_PARTS)
            or (is_unknown(column) and column == shown.guess.get("error"))
        )
    }
