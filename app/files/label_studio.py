"""The annotations of a Label Studio JSON export, as ratings."""

from collections.abc import Iterator
from typing import Any

import orjson

from app.errors import Refusal
from app.files.cells import id_text, quoted
from app.files.documents import Records
from app.files.rows import listing

# The line, the task, the annotator and their answer.
Answer = tuple[int, str, str, str]


def is_export(records: Records) -> bool:
    return not records.is_table and {"annotations", "data"} <= set(records.columns)


def read_answers(records: Records, question: str | None) -> list[Answer]:
    """`question` is the name of a control, which is needed when the export has several."""
    filename = records.problems.filename
    try:
        annotations = list(_annotations(records))
        kinds = {
            result["from_name"]: result["type"]
            for *_, results in annotations
            for result in results
            if "from_name" in result
        }
        question = _chosen(question, kinds, filename)
        emails = {by["id"]: by.get("email") for _, _, by, _ in annotations if by.get("email")}
        answers = []
        for line, task, by, results in annotations:
            values = [result["value"] for result in results if result.get("from_name") == question]
            if (answer := _answer(kinds[question], values)) is not None:
                answers.append((line, task, emails.get(by["id"]) or id_text(by["id"]), answer))
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise Refusal(f"{filename} is not Label Studio's full JSON export.") from error
    return answers


def _annotations(records: Records) -> Iterator[tuple[int, str, dict[str, Any], list[Any]]]:
    for line, task in records.rows:
        for annotation in task.get("annotations") or []:
            if not annotation.get("was_cancelled"):
                by = annotation["completed_by"]
                by = by if isinstance(by, dict) else {"id": by}
                yield line, id_text(task["id"]), by, annotation["result"]


def _chosen(question: str | None, kinds: dict[str, str], filename: str) -> str:
    if question in kinds:
        return str(question)
    if not kinds:
        raise Refusal(f"{filename} holds no annotations.")
    # A text area beside the question is for comments.
    rated = [name for name, kind in kinds.items() if kind != "textarea"] or list(kinds)
    if question is None and len(rated) == 1:
        return rated[0]
    cause = f"no question {quoted(question)}" if question else "several questions"
    raise Refusal(f"{filename} has {cause}. Name one as the value column: {listing(kinds)}.")


def _answer(kind: str, values: list[dict[str, Any]]) -> str | None:
    if kind == "labels":
        spans = sorted((one["start"], one["end"], name) for one in values for name in one["labels"])
        listed = [{"start": start, "end": end, "type": name} for start, end, name in spans]
        return orjson.dumps(listed).decode()
    if not values:
        return None
    value = values[0][{"textarea": "text", "pairwise": "selected"}.get(kind, kind)]
    if not isinstance(value, list):
        return str(value)
    if len(value) == 1 and isinstance(value[0], str):
        return value[0].strip()
    return orjson.dumps(sorted(value)).decode()
