"""A day of traffic, imported from OpenTelemetry traces as a user's would be."""

import io
import random
from hashlib import md5
from typing import Any

import orjson

from secondread.app.demo.stage import Stage, details_of
from secondread.app.demo.topics import TOPICS
from secondread.app.files.import_options import ImportOptions
from secondread.app.projects import add_project
from secondread.app.runs.imports import import_runs

TRACES = 60


def add(stage: Stage) -> None:
    spans = [span for number in range(1, TRACES + 1) for span in _trace(number)]
    file = io.BytesIO(orjson.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
    project = add_project(stage.session, "traces")
    import_runs(stage.session, project, "monday", file, "traces.json", ImportOptions(), stage.owner)


def _trace(number: int) -> list[dict[str, Any]]:
    """The assistant looks up an order, searches the help pages and answers."""
    own = random.Random(number)
    topic = own.choice(TOPICS)
    details = details_of(own)
    question = own.choice(topic.questions).format(**details)
    answer = (topic.right if own.random() < 0.92 else topic.wrong).format(**details)
    lookup = {
        "tool.name": "find_order",
        "input.value": details["order"],
        "output.value": f"{details['bike']}, sent to {details['city']}",
    }
    search = {
        "retrieval.documents.0.document.id": f"help/{topic.area}",
        "retrieval.documents.0.document.content": topic.policy,
    }
    return [
        _span(number, 1, "AGENT", {"input.value": question, "output.value": answer}),
        _span(number, 2, "TOOL", lookup),
        _span(number, 3, "RETRIEVER", search),
    ]


def _span(trace: int, number: int, kind: str, attributes: dict[str, Any]) -> dict[str, Any]:
    """The first span of a trace holds the others."""
    named = {"openinference.span.kind": kind, **attributes}
    return {
        "traceId": md5(str(trace).encode(), usedforsecurity=False).hexdigest(),
        "spanId": f"{number:016x}",
        "parentSpanId": f"{1:016x}" if number > 1 else "",
        "startTimeUnixNano": str(number),
        "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in named.items()],
    }
