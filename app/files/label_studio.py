"""The annotations of a Label Studio JSON export, as ratings."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from secondread.app.errors import Refusal
from secondread.app.files.cells import id_text, quoted
from secondread.app.files.documents import Records
from secondread.app.files.rating_records import Answer, Answers
from secondread.app.files.rows import listing
from secondread.app.wording import counted

_VALUE_KEYS = {"textarea": "text", "pairwise": "selected"}
_COMPARABLE = ("choices", "rating", "number", "taxonomy", "datetime", "labels", *_VALUE_KEYS)


class _Annotation(NamedTuple):
    line: int
    task: str
    task_data: dict[str, Any]
    annotator: str
    results: list[dict[str, Any]]


def is_task(record: dict[str, Any]) -> bool:
    return {"annotations", "data"} <= record.keys()


def read_annotations(records: Records, question: str | None) -> Answers:
    """Read a Label Studio export as ratings.

    `question` is the name of a control, which is needed when the export has several.
    """
    try:
        return _Reader(records).read(question)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        filename = records.problems.filename
        raise Refusal(f"{filename} is not Label Studio's full JSON export.") from error


class _Reader:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._filename = records.problems.filename
        self._found = Answers()

    def read(self, wanted: str | None) -> Answers:
        annotations = self._annotations()
        kinds = {
            result["from_name"]: result["type"]
            for annotation in annotations
            for result in annotation.results
            if "from_name" in result
        }
        question = self._chosen(wanted, kinds)
        found = self._found
        unanswered = 0
        for annotation in annotations:
            results = [one for one in annotation.results if one.get("from_name") == question]
            if kinds[question] == "labels":
                found.shape = "spans"
                found.answers.append(self._spans(annotation, results))
            else:
                found.answers += self._values(annotation, results, kinds[question])
                unanswered += not results
        if found.shape == "spans":
            self._find_texts(annotations, question)
        elif any(len(answer.value) != 1 for answer in found.answers):
            found.shape = "set"
        else:
            found.answers = [answer._replace(value=answer.value[0]) for answer in found.answers]
        if unanswered:
            found.notes.append(f"Left out {counted(unanswered, 'annotation')} with no answer.")
        if {answer.case for answer in found.answers} - {one.task for one in annotations}:
            found.notes.append("Each region is a case, shared only where its bounds are equal.")
        return found

    def _annotations(self) -> list[_Annotation]:
        annotations = []
        emails = {}
        skipped = 0
        for line, task in self._records.rows:
            for annotation in task.get("annotations") or []:
                if annotation.get("was_cancelled"):
                    skipped += 1
                    continue
                by = annotation["completed_by"]
                annotator = id_text(by["id"] if isinstance(by, dict) else by)
                if isinstance(by, dict) and by.get("email"):
                    emails[annotator] = by["email"]
                name = id_text(task["id"])
                annotations.append(
                    _Annotation(
                        line=line,
                        task=name,
                        task_data=task["data"],
                        annotator=annotator,
                        results=annotation["result"],
                    )
                )
        if skipped:
            self._found.notes.append(f"Left out {counted(skipped, 'skip')}.")
        return [
            one._replace(annotator=emails.get(one.annotator, one.annotator)) for one in annotations
        ]

    def _chosen(self, wanted: str | None, kinds: dict[str, str]) -> str:
        if not kinds:
            raise Refusal(f"{self._filename} holds no annotations.")
        # A text area beside the question is for comments.
        rated = [name for name, kind in kinds.items() if kind != "textarea"] or list(kinds)
        question = wanted or (rated[0] if len(rated) == 1 else None)
        if question is None or question not in kinds:
            cause = f"no question {quoted(wanted)}" if wanted else "several questions"
            raise Refusal(
                f"{self._filename} has {cause}. Choose one with --question: {listing(kinds)}."
            )
        if kinds[question] not in _COMPARABLE:
            raise self._not_comparable(question, quoted(kinds[question]))
        others = [name for name in kinds if name != question]
        rest = f", and not {listing(others)}" if others else ""
        self._found.notes.insert(0, f"Read Label Studio's question {quoted(question)}{rest}.")
        return question

    def _not_comparable(self, question: str, what: str) -> Refusal:
        return Refusal(
            f"In {self._filename}, {quoted(question)} holds {what}. Only choices, ratings, "
            "numbers, text and spans of plain text can be compared."
        )

    def _values(
        self, annotation: _Annotation, results: list[dict[str, Any]], kind: str
    ) -> Iterator[Answer]:
        for result in results:
            given = result["value"][_VALUE_KEYS.get(kind, kind)]
            # A taxonomy gives each label as its path.
            labels = {
                " > ".join(one) if isinstance(one, list) else str(one).strip()
                for one in (given if isinstance(given, list) else [given])
            }
            case = f"{annotation.task}{_region(result)}"
            yield Answer(annotation.line, case, annotation.annotator, sorted(labels))

    def _spans(self, annotation: _Annotation, results: list[dict[str, Any]]) -> Answer:
        spans = set()
        for result in results:
            value = result["value"]
            if type(value.get("start")) is not int or type(value.get("end")) is not int:
                raise self._not_comparable(result["from_name"], "regions of sound or an image")
            spans |= {(value["start"], value["end"], name) for name in value["labels"] or ["none"]}
        marks = [{"start": start, "end": end, "label": name} for start, end, name in sorted(spans)]
        return Answer(annotation.line, annotation.task, annotation.annotator, marks)

    def _find_texts(self, annotations: list[_Annotation], question: str) -> None:
        key = _text_key(annotations, question)
        for annotation, answer in zip(annotations, self._found.answers, strict=True):
            text = annotation.task_data.get(key)
            fits = isinstance(text, str) and all(
                0 <= mark["start"] < mark["end"] <= len(text) for mark in answer.value
            )
            if not fits:
                raise Refusal(
                    f"{self._filename}, task {quoted(annotation.task)}: the spans of annotator "
                    f"{quoted(annotation.annotator)} are not within its text. "
                    "The export must hold the text itself, and not its address."
                )
            self._found.texts[annotation.task] = str(text)
            for mark in answer.value:
                mark["text"] = str(text)[mark["start"] : mark["end"]]


def _text_key(annotations: list[_Annotation], question: str) -> str:
    """An export names the tag that showed the text, which need not be named like its data."""
    votes: Counter[str] = Counter()
    for annotation in annotations:
        for result in annotation.results:
            if result.get("from_name") != question:
                continue
            value = result["value"]
            for key, text in annotation.task_data.items():
                if isinstance(text, str):
                    holds_the_words = text[value["start"] : value["end"]] == value.get("text")
                    votes[key] += 2 if holds_the_words else 0
                    votes[key] += 1 if key == result.get("to_name") else 0
    return max(votes, key=votes.__getitem__, default="")


def _region(result: dict[str, Any]) -> str:
    """Where in the task an answer belongs, if its question is asked of each region or item."""
    value = result["value"]
    keys = ("start", "end", "startOffset", "endOffset", "x", "y", "width", "height", "points")
    region = "-".join(str(value[key]) for key in keys if key in value)
    item = f" item {result['item_index']}" if "item_index" in result else ""
    return f"{item} at {region}" if region else item
