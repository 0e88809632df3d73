"""Which of a file's columns or keys holds which field of a case."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from secondread.app.errors import Refusal
from secondread.app.files.cells import is_missing, name_key, parse_verdict, quoted
from secondread.app.files.rows import listing

# Our fields, each with the names that other files give it, likeliest first.
USUAL_NAMES = {
    "id": "id caseid itemid sampleid questionid qid testid uid uuid key item case index idx name",
    "input": "input userinput question prompt query instruction messages problem text source",
    "output": "output actualoutput modeloutput modelresponse modelanswer response completion "
    "prediction generation reply answer",
    "expected": "expected expectedoutput expectedanswer reference referenceanswer groundtruth "
    "gold goldanswer correctanswer target ideal answer",
    "error": "error errormessage errormsg errmsg err exception",
    "context": "context contexts retrievedcontexts retrievalcontext passages documents",
    "steps": "steps toolcalls toolscalled",
}
# Metadata that puts cases in groups.
CONVERSATION_FIELDS = ("conversation_id", "session_id", "thread_id")
GROUPING_FIELDS = ("group", *CONVERSATION_FIELDS)
SCORE_PARTS = ("score", "judge", "judge_version", "reason")

# A field's name, and its criterion or metadata key if it has one.
Field = tuple[str, str]

_PLAIN = (*USUAL_NAMES, "metadata", "scores")
_IDEAL = "expected|reference|gold|target|ideal|correct|desired|groundtruth|true|right|preferred"
# Others than the system, whose replies and outputs a file may hold too.
_OTHERS = "user|customer|human|judge|grader|evaluator|reviewer|tool|error"
# Names of several words, such as "Customer message" and "Bot reply".
_LONGER_NAMES = {
    "input": re.compile(r"(user|customer|test)(message|prompt|question|query|input|reply)"),
    "output": re.compile(
        rf"(?!{_IDEAL}|{_OTHERS}).+(response|output|completion|prediction|reply)"
        r"|(model|generated|predicted|llm|ai|bot|chatbot|assistant|agent|system).*answer"
    ),
    "expected": re.compile(rf"({_IDEAL}).*(answer|response|output|reply)"),
}
# A name that says only who gave a verdict, and not on what.
_BARE_VERDICT = re.compile(r"(llm|ai|auto|model|judge|gpt|claude|gemini|\do?)*(verdict|judge)")
_PREFIXES = {name_key(part): part for part in (*SCORE_PARTS, "metadata")} | {"scores": "score"}


class UnmappedColumns(Refusal):
    """The file can be read, but someone has to say which column is which."""


def field_of(column: str) -> Field:
    key = name_key(column)
    if key in _PLAIN:
        return key, ""
    prefix, _, name = (part.strip() for part in column.partition("."))
    if name and name_key(prefix) in _PREFIXES:
        # In SCORE.CORRECT or Score.Has Citation, the capitals are the header's and not the name's.
        if not prefix.islower():
            name = re.sub(r"\s+", "_", name.lower())
        return _PREFIXES[name_key(prefix)], name
    return "metadata", column.strip()


def mapped_fields(
    mapping: Mapping[str, str], columns: Sequence[str], filename: str
) -> dict[str, Field]:
    """Their column, as the file writes it, to our field."""
    by_key = {name_key(column): column for column in columns}
    fields: dict[str, Field] = {}
    for ours, theirs in mapping.items():
        field = field_of(ours)
        if field[0] == "metadata" and not name_key(ours).startswith("metadata"):
            raise Refusal(
                f"{quoted(ours)} is not a field of a case. Map to {', '.join(USUAL_NAMES)}, "
                "or to score.NAME, judge.NAME, judge_version.NAME or reason.NAME."
            )
        column = theirs if theirs in columns else by_key.get(name_key(theirs))
        if column is None:
            raise Refusal(f"{filename} has no column {quoted(theirs)}. It has: {listing(columns)}.")
        if column in fields:
            raise Refusal(f"The column {quoted(column)} is mapped twice.")
        fields[column] = field
    return _following_their_scores(fields, columns) | fields


def _following_their_scores(fields: dict[str, Field], columns: Sequence[str]) -> dict[str, Field]:
    """When score.old is read as score.new, judge.old and reason.old go with it."""
    renamed = {
        name_key(field_of(column)[1]): name
        for column, (part, name) in fields.items()
        if part == "score" == field_of(column)[0]
    }
    following = {}
    for column in columns:
        part, name = field_of(column)
        if part in SCORE_PARTS and name_key(name) in renamed:
            field = (part, renamed[name_key(name)])
            if field not in fields.values():
                following[column] = field
    return following


def is_unknown(column: str) -> bool:
    """Whether a column is metadata only for want of a name that says what it is."""
    groups = name_key(column) in map(name_key, GROUPING_FIELDS)
    return not groups and field_of(column) == ("metadata", column.strip())


def with_inner_keys(records: Iterable[Mapping[str, Any]], depth: int = 3) -> list[str]:
    """The keys of JSON records, and paths such as response.text to those inside them."""
    paths: dict[str, None] = {}
    for record in records:
        for key, value in record.items():
            paths[key] = None
            if depth > 1 and isinstance(value, dict):
                inner = with_inner_keys([value], 1 if name_key(key) == "scores" else depth - 1)
                paths.update(dict.fromkeys(f"{key}.{path}" for path in inner))
    return list(paths)


def value_at(record: Mapping[str, Any], path: str) -> Any:
    if path in record:
        return record[path]
    key, _, rest = path.partition(".")
    inner = record.get(key)
    return value_at(inner, rest) if isinstance(inner, dict) else None


def guess_mapping(columns: Sequence[str], first: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """A proposal for someone to check. Nothing is imported on a guess."""
    by_key = {name_key(column): column for column in columns}
    guess: dict[str, str] = {}
    for field, names in USUAL_NAMES.items():
        likely = [by_key[name] for name in names.split() if name in by_key]
        if longer := _LONGER_NAMES.get(field):
            likely += [column for key, column in by_key.items() if longer.fullmatch(key)]
        if field == "output":
            # Beside a column such as gpt4_response, "answer" is the expected one.
            likely.sort(key=lambda column: name_key(column) == "answer")
        if field in ("context", "steps"):
            likely = [column for column in likely if not _holds_counts(column, first)]
        if free := [column for column in likely if column not in guess.values()]:
            guess[field] = free[0]
    for column in columns:
        part, name = field_of(column)
        if part == "scores":
            continue
        if part in SCORE_PARTS:
            guess[f"{part}.{name}"] = column
        elif column not in guess.values() and _looks_like_scores(column, first):
            guess[f"score.{criterion_name(column)}"] = column
    bare = [field for field, column in guess.items() if _BARE_VERDICT.fullmatch(name_key(column))]
    # Reviewers are asked about a criterion by its name.
    if len(bare) == 1 and "score.correct" not in guess:
        guess["score.correct"] = guess.pop(bare[0])
    return guess


def criterion_name(title: str) -> str:
    """A name that is easy to type in a policy: 'Answer Relevancy' gives answer_relevancy."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", title).strip("_").lower()


def _holds_counts(column: str, first: Sequence[Mapping[str, Any]]) -> bool:
    return any(str(value_at(row, column)).isdecimal() for row in first)


def _looks_like_scores(column: str, first: Sequence[Mapping[str, Any]]) -> bool:
    written = {str(value_at(row, column)) for row in first}
    values = {value for value in written if value and not is_missing(value)}
    if re.search("score|grade|rating|accuracy", column, re.IGNORECASE):
        return bool(values) and all(len(value) <= 20 for value in values)
    try:
        return bool({parse_verdict(value) for value in values})
    except ValueError:
        return False
