import random

import pytest

from secondread.app.content.chats import Turn, as_plain_messages, turns_of
from secondread.app.content.masks import Mask
from secondread.app.content.plain import excerpt, indented, readable

CALL = {"tool": "find_order", "arguments": {"id": 7}, "result": {"status": "sent"}}
SENT = '{"status": "sent"}'
FORMATS = {
    "openai": [
        {
            "role": "assistant",
            "content": None,
            "refusal": None,
            "tool_calls": [
                {
                    "id": "call_1",
                    "type": "function",
                    "function": {"name": "find_order", "arguments": '{"id": 7}'},
                }
            ],
        },
        {"role": "tool", "tool_call_id": "call_1", "content": SENT},
        {"role": "assistant", "content": "It was sent."},
    ],
    "openai responses": [
        {"type": "function_call", "call_id": "c", "name": "find_order", "arguments": '{"id":7}'},
        {"type": "function_call_output", "call_id": "c", "output": SENT},
        {"role": "assistant", "content": [{"type": "output_text", "text": "It was sent."}]},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "model": "claude-sonnet-4",
            "stop_reason": "tool_use",
            "content": [{"type": "tool_use", "id": "t", "name": "find_order", "input": {"id": 7}}],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": SENT}]},
        {"role": "assistant", "content": [{"type": "text", "text": "It was sent."}]},
    ],
    "openai custom tool": [
        {
            "role": "assistant",
            "tool_calls": [
                {"id": "c", "type": "custom", "custom": {"name": "find_order", "input": '{"id":7}'}}
            ],
        },
        {"role": "tool", "tool_call_id": "c", "content": SENT},
        {"role": "assistant", "content": "It was sent."},
    ],
    "anthropic mcp": [
        {
            "role": "assistant",
            "content": [
                {"type": "mcp_tool_use", "id": "m", "name": "find_order", "input": {"id": 7}},
                {"type": "mcp_tool_result", "tool_use_id": "m", "is_error": False, "content": SENT},
                {"type": "text", "text": "It was sent."},
            ],
        },
    ],
    "opentelemetry": [
        {
            "role": "assistant",
            "parts": [
                {"type": "tool_call", "id": "o", "name": "find_order", "arguments": {"id": 7}}
            ],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "o", "response": SENT}]},
        {
            "role": "assistant",
            "parts": [{"type": "text", "content": "It was sent."}],
            "finish_reason": "stop",
        },
    ],
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_providers_tool_calls_read_alike(name):
    turns = turns_of(FORMATS[name])
    assert turns == [Turn("assistant", [[CALL], "It was sent."])]
    assert turns_of(as_plain_messages(turns)) == turns
    assert readable(FORMATS[name]) == (
        'assistant: 1. find_order({"id":7})\n   → {"status":"sent"}\n\nIt was sent.'
    )
    assert excerpt(FORMATS[name]) == "It was sent."


def test_results_find_their_calls_and_one_without_a_call_is_kept():
    calls = [{"type": "tool_use", "id": name, "name": name, "input": {}} for name in "ab"]
    results = [
        {"type": "tool_result", "tool_use_id": "b", "content": "No such order", "is_error": True},
        {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "Yes"}]},
        {"type": "tool_result", "tool_use_id": "z", "content": "Stray"},
    ]
    asked, stray = turns_of(
        [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]
    )
    assert asked.parts[0][0]["result"] == "Yes"
    assert asked.parts[0][1]["error"] == "No such order"
    assert stray.parts[0][0]["result"] == "Stray"


def test_content_beside_parts_is_shown_once():
    for parts in ([{"type": "text", "text": "Yes"}], [{"type": "step-start"}]):
        assert readable({"role": "model", "content": "Yes", "parts": parts}) == "assistant: Yes"


def test_json_in_a_text_is_indented_only_if_it_stays_the_same():
    assert indented('{"a": 1}') == '{\n  "a": 1\n}'
    for text in ('{"a": 1, "a": 2}', '{"price": 1.50}', "[123456789012345678901234567890]", "{a"):
        assert indented(text) == text


def test_messages_of_any_shape_can_be_read_and_masked():
    own = random.Random(1)
    keys = ["content", "parts", "tool_calls", "function", "type", "id", "name", "text", "error"]
    words = ["tool_use", "tool_result", "step", "thinking", "text", "tool", "", None, 3, True]

    def anything(depth):
        if not depth or own.random() < 0.3:
            return own.choice(words)
        if own.random() < 0.4:
            return [anything(depth - 1) for _ in range(own.randint(0, 3))]
        return message(depth)

    def message(depth):
        return {key: anything(depth - 1) for key in own.sample(keys, 3)}

    for _ in range(3000):
        chat = [
            {"content": ""} | message(4) | {"role": own.choice(["assistant", "tool"])}
            for _ in range(3)
        ]
        assert readable(chat).startswith(("assistant: ", "tool: "))
        assert readable(Mask(["v1"], "").answer(chat))


def test_a_mask_hides_names_and_ids_but_not_what_the_case_is_about():
    mask = Mask(["rag-2.1", "new"], "Is gpt-4o cheaper?")
    arguments = {"index": "rag-2.1/kb", "by": "claude-3-5-haiku", "tag": "new", "span_id": "1f"}
    kept = "A new bike, model Trail 2, call_center, rag-2.15 and gpt-4o"
    step = {"tool": "ask", "arguments": arguments, "result": kept, "error": "toolu_01A9qXbc failed"}
    assert mask.records([step, {"id": "new/7", "text": "x"}]) == [
        {
            "tool": "ask",
            "arguments": {"index": "[hidden]/kb", "by": "[hidden]", "tag": "[hidden]"},
            "result": kept,
            "error": "[hidden] failed",
        },
        {"id": "[hidden]/7", "text": "x"},
    ]


def test_json_that_only_resembles_a_chat_is_shown_whole():
    for value in ({"role": "admin", "id": 7}, {"type": "reasoning", "text": "a", "score": 2}):
        assert readable(value) == indented(value)
    cited = {"type": "text", "text": "Yes.", "citations": [{"cited_text": "30 days"}]}
    assert "30 days" in readable({"role": "assistant", "content": [cited]})
