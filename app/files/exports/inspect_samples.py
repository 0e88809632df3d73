"""What an Inspect sample asked, did and answered."""

from collections.abc import Iterator
from typing import Any

from secondread.app.files.cells import id_text
from secondread.app.files.exports.messages import exchange_of
from secondread.app.files.exports.remarks import Remark, Remarks
from secondread.app.files.records import CaseRecord
from secondread.app.files.run_cases import error_text

_ATTACHED = "attachment://"


def unscored_case(sample: dict[str, Any], remarks: Remarks) -> CaseRecord:
    reader = _Messages(sample.get("attachments") or {})
    asked = sample["input"]
    choices = (sample.get("output") or {}).get("choices")
    case = CaseRecord(
        id=id_text(sample["id"]),
        input=reader.content(asked) if isinstance(asked, str) else list(map(reader.message, asked)),
        output=reader.content(choices[0]["message"]["content"]) if choices else None,
        expected=sample.get("target") or None,
        error=error_text(sample.get("error")),
        metadata=dict(sample.get("metadata") or {}),
    )
    if sample.get("choices"):
        case.metadata["choices"] = sample["choices"]
    later = _after_the_input(sample)
    work = (one for one in later if one["role"] in ("assistant", "tool"))
    exchange = exchange_of([], [message for one in work for message in reader.work(one)])
    case.steps = list(exchange.calls.values()) or None
    if any(message["role"] == "user" for message in later):
        exchange.remarks.add(Remark.OTHER_TURNS)
    remarks.add(case.id, exchange.remarks | reader.remarks)
    return case


def _after_the_input(sample: dict[str, Any]) -> list[dict[str, Any]]:
    """From the model's first reply. The input may have replies of its own, as examples."""
    messages = sample.get("messages") or []
    given = 0 if isinstance(sample["input"], str) else _replies(sample["input"])
    replies = [place for place, one in enumerate(messages) if one["role"] == "assistant"]
    return list(messages[replies[given] :]) if given < len(replies) else []


def _replies(messages: list[dict[str, Any]]) -> int:
    return sum(message["role"] == "assistant" for message in messages)


class _Messages:
    """Puts a sample's messages in OpenAI's form, with its attachments back in their places."""

    def __init__(self, attachments: dict[str, str]) -> None:
        self._attachments = attachments
        self.remarks: set[Remark] = set()

    def message(self, written: dict[str, Any]) -> dict[str, Any]:
        message: dict[str, Any] = {
            "role": written["role"],
            "content": self.content(written["content"]),
        }
        if written["role"] == "tool":
            message |= {key: written[key] for key in ("tool_call_id", "error") if written.get(key)}
        if calls := written.get("tool_calls"):
            message["tool_calls"] = [self._call(call) for call in calls]
        return message

    def work(self, written: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The message, after the calls within it that the provider ran itself."""
        for part in written["content"] if isinstance(written["content"], list) else ():
            if part["type"] == "tool_use":
                call = self._restored(part)
                yield {"role": "assistant", "content": [call, call | {"type": "tool_result"}]}
        yield self.message(written)

    def content(self, written: Any) -> str:
        """As text, with each image in Markdown."""
        if not isinstance(written, list):
            return str(self._restored(written))
        if any(part["type"] == "reasoning" for part in written):
            self.remarks.add(Remark.THINKING)
        shown = (part for part in written if part["type"] not in ("reasoning", "tool_use"))
        return "\n".join(map(self._text, shown))

    def _text(self, part: dict[str, Any]) -> str:
        kind = part["type"]
        if kind == "text":
            return str(self._restored(part["text"] or ""))
        source = self._restored(part["image"]) if kind == "image" else ""
        if source.startswith(("data:image/", "http")):
            return f"![]({source})"
        self.remarks.add(Remark.MEDIA_ELSEWHERE if kind == "image" else Remark.MEDIA)
        return f"[{kind}]"

    def _call(self, call: dict[str, Any]) -> dict[str, Any]:
        function = {"name": call["function"], "arguments": self._restored(call.get("arguments"))}
        return {"id": call.get("id"), "type": "function", "function": function}

    def _restored(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._restored(inner) for key, inner in value.items()}
        if isinstance(value, str) and value.startswith(_ATTACHED):
            return self._attachments.get(value.removeprefix(_ATTACHED), value)
        return value
