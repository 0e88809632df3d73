"""OTLP JSON, with OpenTelemetry's GenAI attributes or OpenInference's: a trace is a case."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from secondread.app.errors import Refusal
from secondread.app.files.exports.common import Export, optional_text
from secondread.app.files.exports.otlp_attributes import Attributes, attributes_of, listed, value_of
from secondread.app.files.exports.remarks import Remarks
from secondread.app.files.exports.trace_scores import Rating
from secondread.app.files.exports.traces import Kind, Span, cases_of, unpacked
from secondread.app.files.records import RunRecord

_KINDS = {
    "llm": Kind.MODEL,
    "chat": Kind.MODEL,
    "text_completion": Kind.MODEL,
    "generate_content": Kind.MODEL,
    "tool": Kind.TOOL,
    "execute_tool": Kind.TOOL,
    "retriever": Kind.RETRIEVER,
    "retrieval": Kind.RETRIEVER,
    "reranker": Kind.RERANKER,
    "embedding": Kind.AID,
    "embeddings": Kind.AID,
    "guardrail": Kind.AID,
    "prompt": Kind.AID,
    "create_agent": Kind.AID,
    "evaluator": Kind.EVALUATOR,
}
_METADATA = {
    "gen_ai.conversation.id": "conversation_id",
    "session.id": "session_id",
    "user.id": "user_id",
    "gen_ai.request.model": "model",
    "llm.model_name": "model",
    "tag.tags": "tags",
}
_RATERS: dict[str, Literal["code", "model", "person"]]
_RATERS = {"CODE": "code", "LLM": "model", "HUMAN": "person"}
_FAILED = (2, "2", "STATUS_CODE_ERROR")
_PARENT_IS_REMOTE = 0x200
_ROLE_OF_EVENT = {f"gen_ai.{one}.message": one for one in ("system", "user", "assistant", "tool")}

# An event's name, attributes and body.
_Event = tuple[str, Attributes, Any]


def recognises(record: dict[str, Any]) -> bool:
    return any(f"resource{signal}" in record for signal in ("Spans", "Logs", "Metrics"))


def read(export: Export) -> Iterator[RunRecord]:
    # A span's log records may come after it. Reading twice saves holding the whole file.
    logged = _logged_events(replace(export, remarks=Remarks()))
    traces: dict[str, list[Span]] = {}
    for request in export.records():
        for span in _signals(request, "Spans", "spans"):
            events = [_event(event.get("name"), event) for event in span.get("events") or []]
            events += logged.get((span["traceId"], span["spanId"]), ())
            traces.setdefault(span["traceId"], []).append(_span(span, events))
            keys = (pair["key"] for pair in span.get("attributes") or [])
            export.remarks.leave_out("score", "of a session", sum(map(_is_a_sessions_score, keys)))
    placed = {(trace_id, span.id) for trace_id, spans in traces.items() for span in spans}
    unplaced = sum(len(events) for ids, events in logged.items() if ids not in placed)
    export.remarks.leave_out("log record", "of no span here", unplaced)
    cases = list(cases_of(traces, export.remarks))
    if traces and all(case.input == "" and case.output is None for case in cases):
        raise Refusal(
            f"The traces in {export.filename} hold no prompts or answers.",
            [
                "Record them with OpenInference, or with OpenTelemetry's GenAI attributes and "
                "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY."
            ],
        )
    yield RunRecord(cases)


def _logged_events(export: Export) -> dict[tuple[str, str], list[_Event]]:
    """By the ids of their trace and span."""
    logged: dict[tuple[str, str], list[_Event]] = {}
    for request in export.records():
        if not recognises(request):
            raise KeyError("resourceSpans")
        for log in _signals(request, "Logs", "logRecords"):
            events = logged.setdefault((log.get("traceId"), log.get("spanId")), [])
            events.append(_event(log.get("eventName"), log))
    return logged


def _is_a_sessions_score(key: str) -> bool:
    is_of_a_session = key.startswith(("session.evaluations.", "session.annotations."))
    return is_of_a_session and key.endswith(".name")


def _signals(request: dict[str, Any], signal: str, key: str) -> Iterator[Any]:
    for resource in request.get(f"resource{signal}") or []:
        for scope in resource.get(f"scope{signal}") or []:
            yield from scope.get(key) or []


def _event(name: str | None, written: dict[str, Any]) -> _Event:
    attributes = attributes_of(written)
    return name or attributes.get("event.name", ""), attributes, value_of(written.get("body"))


def _span(written: dict[str, Any], events: list[_Event]) -> Span:
    attributes = attributes_of(written)
    for name, more, _ in events:
        if name == "gen_ai.client.inference.operation.details":
            attributes |= more
    tool = attributes.get("gen_ai.tool.name") or attributes.get("tool.name")
    is_called_from_outside = int(written.get("flags") or 0) & _PARENT_IS_REMOTE
    span = Span(
        id=written["spanId"],
        parent=written.get("parentSpanId") or None,
        kind=_kind(attributes),
        name=tool or written.get("name", ""),
        start=f"{int(written.get('startTimeUnixNano') or 0):020}",
        input=_input(attributes, events),
        output=_output(attributes, events),
        error=_error(written.get("status") or {}, attributes, events),
        call_id=attributes.get("gen_ai.tool.call.id") or attributes.get("tool.id"),
        metadata={ours: attributes[key] for key, ours in _METADATA.items() if attributes.get(key)},
        ratings=list(_ratings(attributes, events)),
        may_be_root=bool(is_called_from_outside),
    )
    if isinstance(metadata := unpacked(attributes.get("metadata")), dict):
        span.metadata = metadata | span.metadata
    return span


def _kind(attributes: Attributes) -> Kind:
    named = attributes.get("openinference.span.kind") or attributes.get("gen_ai.operation.name")
    if named:
        return _KINDS.get(named.lower(), Kind.TASK)
    if "gen_ai.request.model" in attributes or "gen_ai.input.messages" in attributes:
        return Kind.MODEL
    return Kind.TASK if "input.value" in attributes or "output.value" in attributes else Kind.OTHER


def _input(attributes: Attributes, events: list[_Event]) -> Any:
    messages = (
        unpacked(attributes.get("gen_ai.input.messages"))
        or _listed_messages(attributes, "llm.input_messages")
        or _listed_messages(attributes, "gen_ai.prompt")
        or [
            {"role": _ROLE_OF_EVENT[name]} | body
            for name, _, body in events
            if name in _ROLE_OF_EVENT and body
        ]
    )
    instructions = unpacked(attributes.get("gen_ai.system_instructions"))
    if instructions and messages and isinstance(messages, list):
        key = "parts" if isinstance(instructions, list) else "content"
        return [{"role": "system", key: instructions}, *messages]
    names = ("gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "gen_ai.prompt")
    return messages or _first_of(attributes, *names, "input.value")


def _output(attributes: Attributes, events: list[_Event]) -> Any:
    choices = [body.get("message") for name, _, body in events if name == "gen_ai.choice" and body]
    reranked = listed(attributes, "reranker.output_documents")
    documents = reranked or listed(attributes, "retrieval.documents")
    names = ("gen_ai.tool.call.result", "gen_ai.retrieval.documents", "gen_ai.completion")
    return (
        [_document(entry["document"]) for entry in documents]
        or unpacked(attributes.get("gen_ai.output.messages"))
        or _listed_messages(attributes, "llm.output_messages")
        or _listed_messages(attributes, "gen_ai.completion")
        or [{"role": "assistant"} | message for message in choices if message]
        or _first_of(attributes, *names, "output.value")
    )


def _first_of(attributes: Attributes, *names: str) -> Any:
    value = next((attributes[name] for name in names if name in attributes), None)
    # OpenInference writes this where it was told to hide the text.
    return None if value == "__REDACTED__" else unpacked(value)


def _document(document: dict[str, Any]) -> dict[str, Any]:
    return {key: unpacked(one) if key == "metadata" else one for key, one in document.items()}


def _listed_messages(attributes: Attributes, prefix: str) -> list[Any]:
    """Messages that are spread over numbered attributes, in OpenAI's form."""
    messages = []
    for entry in listed(attributes, prefix):
        message = entry.get("message", entry)
        if parts := message.pop("contents", None):
            message["content"] = [_part(part["message_content"]) for part in parts]
        if calls := message.get("tool_calls"):
            message["tool_calls"] = [call.get("tool_call", call) for call in calls]
        if message.get("content") != "__REDACTED__":
            messages.append({"role": "assistant", "content": None} | message)
    return messages


def _part(part: dict[str, Any]) -> dict[str, Any]:
    if "image" in part:
        return {"type": "image_url", "image_url": part["image"].get("image", part["image"])}
    return part


def _error(status: dict[str, Any], attributes: Attributes, events: list[_Event]) -> str | None:
    if status.get("code") not in _FAILED:
        return None
    raised = (more.get("exception.message") for name, more, _ in events if name == "exception")
    said = status.get("message") or next(raised, None) or attributes.get("error.type")
    return str(said or "The span ended in an error.")


def _ratings(attributes: Attributes, events: list[_Event]) -> Iterator[Rating]:
    for name, more, _ in events:
        if name == "gen_ai.evaluation.result":
            score = "gen_ai.evaluation.score"
            value = more.get(f"{score}.value", more.get(f"{score}.label"))
            yield Rating(
                more["gen_ai.evaluation.name"],
                None if "error.type" in more else value,
                reason=optional_text(more.get("gen_ai.evaluation.explanation")),
            )
    for word in ("evaluation", "annotation"):
        for scope in ("", "trace."):
            for given in (entry[word] for entry in listed(attributes, f"{scope}{word}s")):
                yield Rating(
                    given["name"],
                    given.get("score", given.get("label")),
                    _RATERS.get(given.get("annotator_kind")),
                    optional_text(given.get("explanation")),
                    is_of_the_trace=bool(scope),
                )
