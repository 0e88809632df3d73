"""A trace as a case, whichever tool recorded its spans."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import orjson

from secondread.app.files.case_parts import Step, as_passages, step
from secondread.app.files.exports.common import NO_ANSWER, settled
from secondread.app.files.exports.messages import (
    Exchange,
    ends_in_a_call,
    exchange_of,
    is_conversation,
    split_conversation,
    with_roles,
)
from secondread.app.files.exports.remarks import Remark, Remarks
from secondread.app.files.exports.trace_scores import Rating, add_scores
from secondread.app.files.records import CaseRecord

NO_ROOT = "The trace lacks its outermost span, so its answer is not known."


class Kind(Enum):
    MODEL = auto()
    TOOL = auto()
    RETRIEVER = auto()
    RERANKER = auto()
    # An agent, a chain, or any other span that may hold an input and an answer.
    TASK = auto()
    # An embedding or a guardrail, whose output is never the answer.
    AID = auto()
    EVALUATOR = auto()
    # A web request, a query, or the like.
    OTHER = auto()


# What is said within these is never the answer.
_HELPERS = (Kind.TOOL, Kind.RETRIEVER, Kind.RERANKER, Kind.AID, Kind.EVALUATOR)


@dataclass
class Span:
    id: str
    parent: str | None
    kind: Kind
    name: str
    # In any form that sorts by time.
    start: str
    input: Any = None
    output: Any = None
    error: str | None = None
    call_id: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    ratings: list[Rating] = field(default_factory=list)
    # Its parent is in another service, and so need not be in the file.
    may_be_root: bool = False


def cases_of(traces: dict[str, list[Span]], remarks: Remarks) -> Iterator[CaseRecord]:
    trees = {trace_id: _Tree(spans) for trace_id, spans in traces.items()}
    # Where no trace has its root, they were filtered on the way out, and none was cut short.
    were_filtered = len(trees) > 1 and not any(tree.roots for tree in trees.values())
    for trace_id, tree in sorted(trees.items(), key=lambda item: item[1].start):
        if all(span.kind is Kind.OTHER for span in tree.spans):
            remarks.leave_out("trace", "with no work of the AI system")
            continue
        found: set[Remark] = set()
        case = _case(trace_id, tree, found, remarks.fields)
        if not (tree.roots or were_filtered or tree.has_one_task_on_top):
            case.error = case.error or NO_ROOT
        if settled(case).error == NO_ANSWER:
            found.add(Remark.NO_ANSWER)
        remarks.add(trace_id, found)
        yield case


def unpacked(value: Any) -> Any:
    """Traces hold JSON in strings. An answer such as 1.50 or true stays as it was written."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return value


class _Tree:
    def __init__(self, spans: list[Span]) -> None:
        # A span that was sent twice counts once.
        by_id = {span.id: span for span in sorted(spans, key=lambda span: span.start)}
        self.start = next(iter(by_id.values())).start
        self._by_id = by_id
        self._children: dict[str | None, list[Span]] = {}
        for span in by_id.values():
            parent = span.parent if span.parent in by_id else None
            self._children.setdefault(parent, []).append(span)
        self.tops = self._children.get(None, [])
        self.roots = [span for span in self.tops if span.parent is None or span.may_be_root]
        self.has_one_task_on_top = [span.kind for span in self.tops] == [Kind.TASK]
        self.spans = self.under(self.tops, stop=(Kind.EVALUATOR,))
        self.ratings = [(span, rating) for span in by_id.values() for rating in span.ratings]

    def under(self, tops: list[Span], stop: tuple[Kind, ...]) -> list[Span]:
        """These spans and all within them, by their start, without those of or in a `stop`."""
        found = [span for span in tops if span.kind not in stop]
        for span in found:
            found += (one for one in self._children.get(span.id, ()) if one.kind not in stop)
        return sorted(found, key=lambda span: span.start)

    def around(self, span: Span) -> list[Span]:
        """The span, and each that it is in."""
        chain = [span]
        while chain[-1].parent in self._by_id:
            chain.append(self._by_id[chain[-1].parent])
        return chain


def _case(trace_id: str, tree: _Tree, found: set[Remark], left_out: set[str]) -> CaseRecord:
    case = CaseRecord(trace_id, "")
    for span in reversed(tree.spans):
        if span.kind is not Kind.TOOL:
            case.metadata |= span.metadata
    if len(tree.roots) < len(tree.tops):
        found.add(Remark.SPANS_MISSING)
    speakers = [span for span in tree.under(tree.roots or tree.tops, _HELPERS) if _speaks(span)]
    if speakers:
        calls = _read_answer(case, tree, speakers, found)
    else:
        calls = {}
        case.error = _first_error(tree.tops)
    case.steps = _steps(tree.spans, calls) or None
    case.context = as_passages(_documents(tree.spans), left_out)
    of_the_answer = {span.id for span in (tree.around(speakers[-1]) if speakers else tree.tops)}
    ratings = [
        (None if span.id in of_the_answer or span.kind is Kind.EVALUATOR else span.name, rating)
        for span, rating in tree.ratings
    ]
    found |= add_scores(case, ratings)
    return case


def _read_answer(
    case: CaseRecord, tree: _Tree, speakers: list[Span], found: set[Remark]
) -> dict[str, Step]:
    """From the outermost spans around the last that speaks. Returns the calls in their messages."""
    last = speakers[-1]
    inwards = [span for span in reversed(tree.around(last)) if _speaks(span)]
    asking = next((span for span in inwards if span.input is not None), last)
    answering = next((span for span in inwards if span.output is not None), last)
    exchange = _exchange(answering)
    found |= exchange.remarks
    case.input = _exchange(asking).asked or ("" if asking.input is None else asking.input)
    case.error = _first_error(tree.around(answering))
    within = {span.id for span in tree.under([answering], stop=())}
    # A model's call that asks for a tool, or that a search follows, was only a step on the way.
    is_whole_task = answering is inwards[0] and answering.kind is not Kind.MODEL
    later = {one.kind for one in tree.spans if one.start > answering.start and one.id not in within}
    goes_on = not is_whole_task and (
        (len(tree.spans) > 1 and _asks_for_a_tool(answering))
        or bool(later & {Kind.TOOL, Kind.RETRIEVER})
    )
    if not goes_on and exchange.answer is not None:
        case.output = exchange.answer
        if any(span.id not in within for span in speakers):
            found.add(Remark.LAST_CALL)
    return _exchange(last).calls | exchange.calls


def _first_error(spans: list[Span]) -> str | None:
    return next((span.error for span in spans if span.error), None)


def _speaks(span: Span) -> bool:
    return span.kind is Kind.MODEL or span.input is not None or span.output is not None


def _exchange(span: Span) -> Exchange:
    asked = _messages(span.input) or []
    replies = _messages(span.output)
    if replies is None:
        exchange = exchange_of(asked, [])
        exchange.answer = span.output
    elif any(message["role"] == "user" for message in with_roles(replies)):
        # A graph's output is its whole state, which starts with the input.
        exchange = split_conversation(replies)
        if Remark.AFTER_THE_REPLY in exchange.remarks:
            exchange = exchange_of(replies, [])
    else:
        exchange = exchange_of(asked, replies)
    return exchange


def _messages(value: Any) -> list[Any] | None:
    if isinstance(value, dict) and isinstance(value.get("choices"), list) and value["choices"]:
        choice = value["choices"][0]
        value = choice.get("message") if isinstance(choice, dict) else None
    if isinstance(value, dict) and value.keys() <= {"messages", "model", "tools", "tool_choice"}:
        value = value.get("messages")
    if isinstance(value, dict) and value.keys() & {"content", "parts", "tool_calls"}:
        value = [value]
    return value if is_conversation(value) else None


def _asks_for_a_tool(span: Span) -> bool:
    return span.kind is Kind.MODEL and ends_in_a_call(_messages(span.output) or [])


def _steps(spans: list[Span], calls: dict[str, Step]) -> list[Step]:
    """A tool's span may leave its arguments and result to the model's messages."""
    steps = []
    for span in spans:
        if span.kind is Kind.TOOL:
            told = calls.get(span.call_id or "") or step(span.name)
            arguments = told["arguments"] if span.input is None else span.input
            result = told["result"] if span.output is None else span.output
            steps.append(step(span.name, arguments, result, span.error))
        elif span.kind is Kind.RETRIEVER and span.error:
            steps.append(step(span.name, span.input, None, span.error))
    traced = [one["tool"] for one in steps]
    for call in calls.values():
        if call["tool"] in traced:
            traced.remove(call["tool"])
        else:
            steps.append(call)
    return steps


def _documents(spans: list[Span]) -> list[Any]:
    """What a reranker kept, or else all that was retrieved, once each."""
    for kind in (Kind.RERANKER, Kind.RETRIEVER):
        documents = []
        for output in (span.output for span in spans if span.kind is kind and span.output):
            if isinstance(output, dict) and isinstance(output.get("documents"), list):
                output = output["documents"]
            documents += output if isinstance(output, list) else [output]
        if documents:
            return list({repr(document): document for document in documents}.values())
    return []
