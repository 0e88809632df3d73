"""Records of `messages`, whose last reply is the answer. Other fields are read as our own."""

from collections.abc import Iterator
from typing import Any

from secondread.app.files.case_ids import InputIds
from secondread.app.files.case_parts import UnreadableCall
from secondread.app.files.cells import Problems, name_key, quoted
from secondread.app.files.documents import read_records
from secondread.app.files.exports.common import NO_ANSWER, Export, settled
from secondread.app.files.exports.messages import is_conversation, role_of, split_conversation
from secondread.app.files.exports.remarks import Remark
from secondread.app.files.grades import LetterGrades
from secondread.app.files.json_records import written_out
from secondread.app.files.records import RunRecord
from secondread.app.files.run_cases import CaseBuilder
from secondread.app.files.run_columns import USUAL_NAMES

_ANSWERS = frozenset(USUAL_NAMES["output"].split())
# Gemini's names come second.
_MESSAGES = ("messages", "contents")
_INSTRUCTIONS = ("systemInstruction", "system_instruction")
_ROLES = frozenset({"system", "developer", "user", "assistant", "tool"})


def recognises(record: dict[str, Any]) -> bool:
    """Beside a field for the answer, or with no reply at their end, messages are only an input."""
    messages = _messages(record)
    if not is_conversation(messages) or {"input", *_ANSWERS} & set(map(name_key, record)):
        return False
    return role_of(messages[-1]) == "assistant"


def read(export: Export) -> Iterator[RunRecord]:
    options = export.options
    records = read_records(
        export.stream,
        export.filename,
        expect=["id", "messages"],
        encoding=options.encoding,
        sheet=options.sheet,
        quotes=options.quotes,
        is_export=recognises,
    )
    if not any(map(_messages, records.first)):
        raise KeyError("messages")
    problems = records.problems
    grades = LetterGrades(export.filename, options.grades)
    has_ids = "id" in map(name_key, records.columns)
    ids = None if has_ids else InputIds()
    builder = CaseBuilder({}, problems, records.is_table, grades, made_ids=ids)
    cases = []
    for row, record in records.rows:
        if messages := _checked_messages(record, row, problems):
            try:
                exchange = split_conversation(_with_system_prompt(record, messages))
            except UnreadableCall as error:
                problems.add(row, str(error))
                continue
            used = _messages_key(record)
            others = {key: record[key] for key in record if key != used}
            case = builder.build(row, others | {"input": exchange.asked})
            if exchange.answer is not None:
                case.output = exchange.answer
            case.steps = case.steps or list(exchange.calls.values()) or None
            if not options.dataset and settled(case).error == NO_ANSWER:
                exchange.remarks.add(Remark.NO_ANSWER)
            export.remarks.add(case.id, exchange.remarks)
            cases.append(case)
    grades.ask_if_unclear()
    problems.raise_if_any()
    yield RunRecord(cases, notes=[*records.notes, *([ids.note] if ids else [])])


def _messages_key(record: dict[str, Any]) -> str:
    return next((key for name in _MESSAGES for key in record if name_key(key) == name), "messages")


def _messages(record: dict[str, Any]) -> Any:
    return written_out(record.get(_messages_key(record)))


def _checked_messages(record: dict[str, Any], row: int, problems: Problems) -> list[Any]:
    messages = _messages(record)
    if not is_conversation(messages):
        problems.add(row, "needs 'messages': a list in which each has a role")
    elif strange := {role_of(one) for one in messages} - _ROLES:
        # A reply under another name would pass for a part of the input.
        problems.add(row, f"has the role {quoted(strange.pop())}. Use user, assistant or tool")
    else:
        return list(messages)
    return []


def _with_system_prompt(record: dict[str, Any], messages: list[Any]) -> list[Any]:
    """Anthropic and Gemini keep it beside the messages. `system` may also name what was tested."""
    if key := next((key for key in _INSTRUCTIONS if record.get(key)), None):
        given = written_out(record.pop(key))
        parts = given.get("parts", given) if isinstance(given, dict) else given
        return [{"role": "system", "parts": parts}, *messages]
    system = record.get("system")
    is_prompt = isinstance(system, list) or (isinstance(system, str) and " " in system)
    return (
        [{"role": "system", "content": record.pop("system")}, *messages] if is_prompt else messages
    )
