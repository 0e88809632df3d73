import io
import json

import pytest

from secondread.app.content.chats import turns_of
from secondread.app.errors import Refusal
from secondread.app.files.runs import ImportOptions, read_runs

ASKED = {"role": "user", "content": "Where is order 7?"}
REPLY = {"role": "assistant", "content": "It was sent."}
CALL = {"id": "c1", "function": {"name": "find", "arguments": '{"id": 7}'}}
FIND = {"name": "find", "args": {"id": 7}}
VERCEL = {"toolCallId": "c1", "toolName": "find"}
RESULT = VERCEL | {"type": "tool-result"}
INVOKED = VERCEL | {"state": "result", "args": {"id": 7}, "result": "sent"}
UI_CALL = {"type": "tool-find", "toolCallId": "c1", "input": {"id": 7}}
UI_TOOL = UI_CALL | {"state": "output-available", "output": "sent"}
WORK = {
    "openai": [
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "sent"},
    ],
    "responses": [
        {"type": "function_call", "call_id": "c1"} | CALL["function"],
        {"type": "function_call_output", "call_id": "c1", "output": "sent"},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c1", "name": "find", "input": {"id": 7}}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "sent"}],
        },
    ],
    "openai custom tool": [
        {
            "role": "assistant",
            "tool_calls": [
                {"id": "c1", "type": "custom", "custom": {"name": "find", "input": '{"id": 7}'}}
            ],
        },
        {"role": "tool", "tool_call_id": "c1", "content": "sent"},
    ],
    "anthropic mcp": [
        {
            "role": "assistant",
            "content": [
                {"type": "mcp_tool_use", "id": "c1", "name": "find", "input": {"id": 7}},
                {"type": "mcp_tool_result", "tool_use_id": "c1", "content": "sent"},
            ],
        },
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": FIND, "thoughtSignature": "x"}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": "sent"}}]},
    ],
    "gemini from python": [
        {"role": "model", "parts": [{"text": None, "function_call": FIND | {"id": None}}]},
        {"role": "tool", "parts": [{"function_response": {"name": "find", "response": "sent"}}]},
    ],
    "vercel": [
        {"role": "assistant", "content": [{"type": "tool-call", "input": {"id": 7}} | VERCEL]},
        {
            "role": "tool",
            "content": [RESULT | {"output": {"type": "text", "value": "sent"}}],
        },
    ],
    "vercel 4": [
        {"role": "assistant", "content": [{"type": "tool-call", "args": {"id": 7}} | VERCEL]},
        {"role": "tool", "content": [RESULT | {"result": "sent"}]},
    ],
    "vercel ui": [{"role": "assistant", "parts": [{"type": "step-start"}, UI_TOOL]}],
    "vercel 4 ui": [
        {
            "role": "assistant",
            "content": "",
            "parts": [{"type": "tool-invocation", "toolInvocation": INVOKED}],
            "toolInvocations": [INVOKED],
        }
    ],
    "vercel 3 ui": [{"role": "assistant", "content": "", "toolInvocations": [INVOKED]}],
    "langchain": [
        {
            "type": "ai",
            "content": "",
            "tool_calls": [{"id": "c1", "name": "find", "args": {"id": 7}}],
        },
        {"type": "tool", "tool_call_id": "c1", "content": "sent"},
    ],
}


def run_of(*records, **options):
    text = "\n".join(map(json.dumps, records))
    [run] = read_runs(io.BytesIO(text.encode()), "chats.jsonl", ImportOptions(**options))
    return run


@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
def test_the_last_reply_is_the_answer_and_the_calls_before_it_are_steps(work):
    earlier = [ASKED, REPLY, ASKED]
    record = {"id": "a", "messages": [*earlier, *work, *work, REPLY], "scores": {"ok": True}}
    run = run_of(record)
    [case] = run.cases
    assert (case.id, case.input, case.output) == ("a", earlier, "It was sent.")
    assert case.steps == [{"tool": "find", "arguments": {"id": 7}, "result": "sent"}] * 2
    assert (case.scores["ok"].value, run.notes) == (True, [])


@pytest.mark.parametrize("name", [name for name in WORK if name.startswith(("gemini", "vercel"))])
def test_calls_that_stay_in_a_chat_are_shown_as_steps(name):
    assert turns_of([*WORK[name], REPLY]) == turns_of([*WORK["openai"], REPLY])


@pytest.mark.parametrize(
    ("part", "error"),
    [
        ({"functionResponse": {"name": "find", "response": {"error": "Down"}}}, "Down"),
        ({"codeExecutionResult": {"outcome": "OUTCOME_FAILED"}}, "OUTCOME_FAILED"),
        (RESULT | {"output": {"type": "error-text", "value": "Down"}}, "Down"),
        (RESULT | {"output": {"type": "execution-denied"}}, "The call was denied."),
        (UI_CALL | {"state": "output-error", "errorText": "Down"}, "Down"),
        (
            UI_CALL | {"state": "output-denied", "approval": {"reason": "Too dear."}},
            "The call was denied. Too dear.",
        ),
    ],
)
def test_a_failed_call_is_marked(part, error):
    message = {
        "role": "assistant",
        "parts": [part, {"type": "text", "text": "No", "state": "done"}],
    }
    [case] = run_of({"messages": [ASKED, message]}).cases
    [step] = case.steps
    assert (case.output, step["result"], step["error"]) == ("No", None, error)
    assert turns_of(message)[0].parts == [[step], "No"]


def test_geminis_own_record_keeps_its_instruction_and_says_what_is_left_out():
    parts = [{"text": "Hm.", "thought": True}, {"text": "Sent.", "thoughtSignature": "x"}]
    contents = [ASKED, {"role": "model", "parts": parts}]
    run = run_of(
        {"id": "a", "systemInstruction": {"parts": [{"text": "Hi"}]}, "contents": contents}
    )
    [case] = run.cases
    assert case.input == [{"role": "system", "parts": [{"text": "Hi"}]}, ASKED]
    assert (case.output, case.metadata) == ("Sent.", {})
    assert run.notes == ["In 1 case, such as 'a', the model's reasoning was left out."]


def test_an_approval_is_no_result_and_unknown_parts_stay_in_the_answer():
    call, result = WORK["vercel"]
    approval = {"role": "tool", "content": [{"type": "tool-approval-response", "approved": True}]}
    reply = {"role": "assistant", "content": [{"type": "source-url", "url": "kb/7"}]}
    [case] = run_of({"messages": [ASKED, call, approval, result, reply]}).cases
    assert ([step["result"] for step in case.steps], case.output) == (["sent"], [reply])


def test_calls_that_openai_made_itself_are_steps():
    work = [
        {"type": "web_search_call", "id": "w", "action": {"query": "7"}},
        {"type": "mcp_call", "id": "m", "name": "find", "arguments": "{}", "output": "sent"},
        {"type": "mcp_call", "id": "n", "name": "find", "arguments": "{}", "error": "Down"},
        {"type": "custom_tool_call", "call_id": "c", "name": "sql", "input": "SELECT 1"},
        {"type": "custom_tool_call_output", "call_id": "c", "output": "1"},
    ]
    [case] = run_of({"messages": [ASKED, *work, REPLY]}).cases
    assert (case.input, case.output) == ([ASKED], "It was sent.")
    assert case.steps == [
        {"tool": "web_search", "arguments": {"query": "7"}, "result": None},
        {"tool": "find", "arguments": {}, "result": "sent"},
        {"tool": "find", "arguments": {}, "result": None, "error": "Down"},
        {"tool": "sql", "arguments": "SELECT 1", "result": "1"},
    ]
    assert turns_of([ASKED, *work, REPLY])[1].parts == [case.steps, "It was sent."]


@pytest.mark.parametrize("key", ["name", "tool_name"])
def test_results_with_no_id_find_their_calls_by_name(key):
    calls = {"role": "assistant", "tool_calls": [{"function": {"name": name}} for name in "ab"]}
    results = [{"role": "tool", key: name, "content": name.upper()} for name in "ba"]
    [case] = run_of({"messages": [ASKED, calls, *results, REPLY]}).cases
    assert [(step["tool"], step["result"]) for step in case.steps] == [("a", "A"), ("b", "B")]


@pytest.mark.parametrize("write", [json.dumps, repr, lambda calls: json.dumps(calls[0])])
@pytest.mark.parametrize("blank", ["", "None", "[]", float("nan")])
def test_calls_saved_as_text_read_as_the_clean_file(write, blank):
    clean = [ASKED, *WORK["openai"], REPLY] * 2
    saved = [
        one | {"tool_calls": write(one["tool_calls"]) if "tool_calls" in one else blank}
        for one in clean
    ]
    assert run_of({"messages": saved}).cases == run_of({"messages": clean}).cases
    assert turns_of(saved) == turns_of(clean)


def test_calls_that_were_cut_short_are_named():
    cut = {"role": "assistant", "tool_calls": '[{"id": "c1", "fun'}
    with pytest.raises(Refusal) as refusal:
        run_of({"messages": [ASKED, cut, REPLY]})
    [problem] = refusal.value.problems
    assert problem.startswith("line 1: the tool call") and "not a whole JSON object" in problem


@pytest.mark.parametrize("write", [json.dumps, repr])
def test_chats_in_a_table_are_recognised(write):
    cell = write([ASKED, REPLY]).replace('"', '""')
    [run] = read_runs(io.BytesIO(f'id,messages\na,"{cell}"\n'.encode()), "chats.csv")
    assert [(case.id, case.input, case.output) for case in run.cases] == [
        ("a", [ASKED], "It was sent.")
    ]


def test_chats_whose_first_has_no_reply_are_told_their_option():
    with pytest.raises(Refusal, match="add --from chat"):
        run_of({"messages": [ASKED]}, {"messages": [ASKED, REPLY]})


def test_a_chat_that_stops_short_of_a_reply_is_missing():
    chats = [[ASKED, REPLY, ASKED], [ASKED], [ASKED, *WORK["openai"]], [ASKED, *WORK["vercel ui"]]]
    run = run_of(*({"messages": messages} for messages in chats), tool="chat")
    assert [case.output for case in run.cases] == ["It was sent.", None, None, None]
    notes = " ".join(run.notes)
    assert "Ids were made from the inputs" in notes
    assert "messages after the last reply were left out" in notes
    assert "In 3 cases" in notes


def test_a_reply_with_no_content_is_missing_and_a_blank_one_is_an_answer():
    saved_by_langchain = {"type": "ai", "data": {"content": "Sent."}}
    replies = [REPLY | {"content": None}, REPLY | {"content": ""}, saved_by_langchain]
    run = run_of(*({"messages": [ASKED, reply]} for reply in replies))
    assert [case.output for case in run.cases] == [None, "", "Sent."]


def test_a_call_can_be_the_whole_answer():
    [case] = run_of({"messages": [ASKED, WORK["openai"][0]]}).cases
    assert case.output == [WORK["openai"][0]]


def test_messages_beside_an_answer_are_its_input():
    record = {"id": "a", "messages": [ASKED, REPLY], "output": "Anything else?"}
    [case] = run_of(record, mapping={"input": "messages"}).cases
    assert case.output == "Anything else?"
    with pytest.raises(Refusal, match="no column for input"):
        run_of(record)


@pytest.mark.parametrize(
    ("messages", "cause"),
    [("Hello", "needs 'messages'"), ([ASKED, {"role": "bot", "content": "Hi"}], "role 'bot'")],
)
def test_a_line_that_is_no_chat_is_named(messages, cause):
    with pytest.raises(Refusal) as refusal:
        run_of({"messages": [ASKED, REPLY]}, {"messages": messages})
    assert cause in f"{refusal.value} {refusal.value.problems}"
