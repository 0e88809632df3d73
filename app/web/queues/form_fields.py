"""The queue form's questions and coverage fields, read into the keys of a queue file."""

from contextlib import suppress
from typing import Any

from flask import request

from secondread.app.errors import Refusal
from secondread.app.files.cells import parse_number
from secondread.app.queues.spec import MAX_QUESTIONS, read_question
from secondread.app.web.shared.forms import text_of

WITH_LABELS = ("choice", "multi_choice", "span")


def question_rows() -> list[str]:
    """What each question's field names end in: nothing for the first, then `_2`, `_3`..."""
    given = [row for row in request.values.getlist("rows") if row.isdecimal() and len(row) < 5]
    numbers = [int(row) for row in given if row != request.form.get("remove_question")]
    if "add_question" in request.form and len(numbers) < MAX_QUESTIONS - 1:
        numbers.append(max([1, *map(int, given)]) + 1)
    return ["", *(f"_{number}" for number in dict.fromkeys(numbers))]


def submitted_questions(several: bool) -> list[Any]:
    questions = []
    problems = []
    for number, row in enumerate(question_rows() if several else [""], 1):
        name = text_of(f"criterion{row}")
        kind = text_of(f"question{row}") or "verdict"
        given: dict[str, Any] = {"type": kind, "name": name}
        given["description"] = text_of(f"description{row}")
        given["rubric"] = text_of(f"rubric_of{row}") if several else ""
        if kind == "score":
            given["scale"] = [text_of(f"scale_low{row}"), text_of(f"scale_high{row}")]
        if kind in WITH_LABELS:
            given["labels"] = lines_of(f"labels{row}")
        try:
            if row and not name:
                raise ValueError("name: give it one, such as 'tone', or remove the question")
            questions.append(read_question(given))
        except ValueError as error:
            problems.append(f"Question {number}, {error}")
    if problems:
        raise Refusal("These settings cannot be used.", problems)
    return questions


def submitted_coverage(measures: bool) -> dict[str, Any]:
    per_item = _numbers(default="per_case", min="min_per_case")
    settings = {"num_annotators_per_item": per_item, **_numbers(random_seed="random_seed")}
    if text_of("overlap"):
        per_item["overlap_sample"] = {
            "fraction": _number(text_of("overlap_fraction")),
            "count": _number(text_of("overlap_count")),
            "stratify_by": text_of("stratify_by") or None,
        }
    if text_of("boost") and not measures:
        per_item["adaptive"] = _numbers(
            disagreement_threshold="boost_threshold", boost_to="boost_to"
        )
    if text_of("quotas"):
        settings["user_roles"] = _table("user_roles")
        settings["per_annotator_quota"] = _numbers(default="quota_default") | {
            key: {name: _number(text) for name, text in _table(key).items()}
            for key in ("by_user", "by_user_role")
        }
    if text_of("adjudication"):
        settings["adjudication"] = {
            "adjudicator_users": [] if measures else request.form.getlist("adjudicators"),
            **_numbers(min_annotations="min_annotations", agreement_threshold="agreement_below"),
        }
    return settings


def lines_of(name: str) -> list[str]:
    return [line.strip() for line in text_of(name).split("\n") if line.strip()]


def _numbers(**fields: str) -> dict[str, Any]:
    return {key: _number(text) for key, name in fields.items() if (text := text_of(name))}


def _number(text: str) -> float | str:
    """Also 0,5 and 50%. Anything else goes on as typed, to be refused with its allowed range."""
    if not text.isdecimal():
        with suppress(ValueError):
            return parse_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    return int(text) if text.isdecimal() and len(text) < 100 else text


def _table(name: str) -> dict[str, str]:
    table: dict[str, str] = {}
    for line in lines_of(name):
        key, _, value = map(str.strip, line.rpartition(":"))
        if not (key and value):
            raise Refusal(f"{name}: write “{line}” as a name, a colon and its value.")
        if key in table:
            raise Refusal(f"{name}: {key} is named twice.")
        table[key] = value
    return table
