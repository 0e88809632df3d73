"""Traces as the OpenTelemetry and OpenInference SDKs write them."""

import io
import json

import pytest
from openinference.instrumentation import (
    OITracer,
    TraceConfig,
    get_llm_attributes,
    get_retriever_attributes,
    using_session,
)
from opentelemetry.exporter.otlp.json.file._log_exporter import FileLogExporter
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.trace import StatusCode
from opentelemetry.util.genai import types as genai
from opentelemetry.util.genai.handler import TelemetryHandler

from secondread.app.errors import Refusal
from secondread.app.files.runs import ImportOptions, read_runs

PHOTO = "data:image/png;base64,iVBORw0KGgo="


class Recorder:
    """Writes a line of OTLP JSON as each span ends."""

    def __init__(self):
        self.file = io.StringIO()
        self.provider = TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(FileSpanExporter(stream=self.file)))
        self.tracer = OITracer(self.provider.get_tracer("shop"), TraceConfig())

    def span(self, name, kind, **attributes):
        return self.tracer.start_as_current_span(
            name, openinference_span_kind=kind, attributes=attributes
        )

    def run(self, without=None, **options):
        lines = self.file.getvalue().splitlines()
        kept = "\n".join(line for line in lines if not without or f'"{without}"' not in line)
        [run] = read_runs(io.BytesIO(kept.encode()), "traces.jsonl", ImportOptions(**options))
        return run


@pytest.fixture
def recorder():
    return Recorder()


def answer_with_openinference(recorder, question="Where is order 7?", **scores):
    @recorder.tracer.tool
    def find_order(number: int):
        if number != 7:
            raise LookupError("No such order")
        return {"status": "sent"}

    documents = [{"id": "kb-7", "content": "Orders ship daily.", "score": 0.9}]
    messages = get_llm_attributes(
        input_messages=[{"role": "user", "content": f"Be brief. {question}"}],
        output_messages=[{"role": "assistant", "content": "Sent."}],
    )
    with recorder.span("support", "agent", **scores) as agent:
        agent.set_input(question)
        with recorder.span("search", "retriever", **get_retriever_attributes(documents=documents)):
            pass
        with pytest.raises(LookupError):
            find_order(8)
        find_order(7)
        with recorder.span("write", "llm", **messages):
            pass
        agent.set_output("It was sent.")


def test_openinference_gives_the_answer_with_its_passages_and_steps(recorder):
    answer_with_openinference(recorder)
    run = recorder.run()
    [case] = run.cases
    assert (case.input, case.output) == ("Where is order 7?", "It was sent.")
    assert case.context == [{"id": "kb-7", "text": "Orders ship daily."}]
    failed, found = case.steps
    assert "No such order" in failed["error"]
    assert found == {"tool": "find_order", "arguments": {"number": 7}, "result": {"status": "sent"}}
    assert run.notes == ["Left out of passages and steps: 'score'."]


def test_openinference_keeps_an_image_in_its_message(recorder):
    parts = [{"type": "text", "text": "What is it?"}, {"type": "image", "image": {"url": PHOTO}}]
    messages = get_llm_attributes(
        input_messages=[{"role": "user", "contents": parts}],
        output_messages=[{"role": "assistant", "content": "A box."}],
    )
    with recorder.span("look", "llm", **messages):
        pass
    [case] = recorder.run().cases
    assert case.output == "A box."
    assert case.input[0]["content"][1] == {"type": "image_url", "image_url": {"url": PHOTO}}


def answer_with_genai(recorder, finishes=True, logs=None):
    handler = TelemetryHandler(tracer_provider=recorder.provider, logger_provider=logs)
    asked = [genai.InputMessage("user", [genai.TextPart("Where is order 7?")])]
    call = genai.ToolCallRequestPart(arguments={"id": 7}, name="find_order", id="call1")
    with handler.invoke_local_agent(agent_name="support", conversation_id="chat-1"):
        with handler.retrieval() as search:
            search.documents = [{"id": "kb-7", "content": "Orders ship daily."}]
        with handler.inference("mock", request_model="m") as chat:
            chat.input_messages = asked
            chat.output_messages = [genai.OutputMessage("assistant", [call], "tool_calls")]
        with handler.tool("find_order", tool_call_id="call1") as tool:
            tool.arguments = {"id": 7}
            tool.tool_result = "sent"
        if finishes:
            with handler.inference("mock", request_model="m") as chat:
                result = genai.ToolCallResponsePart(response="sent", id="call1")
                chat.system_instruction = [genai.TextPart("Be brief.")]
                chat.input_messages = [
                    *asked,
                    genai.InputMessage("assistant", [call]),
                    genai.InputMessage("tool", [result]),
                ]
                reply = [genai.TextPart("It was sent.")]
                chat.output_messages = [genai.OutputMessage("assistant", reply, "stop")]


@pytest.fixture
def with_content(monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY")


def test_genai_attributes_give_the_last_reply_or_no_answer(recorder, with_content):
    answer_with_genai(recorder)
    answer_with_genai(recorder, finishes=False)
    run = recorder.run()
    answered, stopped = run.cases
    assert [message["role"] for message in answered.input] == ["system", "user"]
    assert answered.output == "It was sent."
    assert answered.context == [{"id": "kb-7", "text": "Orders ship daily."}]
    assert answered.steps == [{"tool": "find_order", "arguments": {"id": 7}, "result": "sent"}]
    assert answered.metadata == {"conversation_id": "chat-1", "model": "m"}
    assert (stopped.output, stopped.error) == (None, "The export holds no answer for this case.")
    assert f"In 1 case, such as '{stopped.id}', there is no answer" in " ".join(run.notes)


def test_messages_may_be_in_log_records(recorder, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "EVENT_ONLY")
    logs = LoggerProvider(shutdown_on_exit=False)
    logs.add_log_record_processor(SimpleLogRecordProcessor(FileLogExporter(stream=recorder.file)))
    answer_with_genai(recorder, logs=logs)
    [case] = recorder.run().cases
    assert (case.output, case.steps[0]["result"]) == ("It was sent.", "sent")


def test_traces_with_no_text_are_refused_with_the_setting_that_records_it(recorder):
    answer_with_genai(recorder)
    with pytest.raises(Refusal, match="hold no prompts or answers"):
        recorder.run()


def test_a_trace_that_lost_its_root_is_missing_and_one_that_lost_a_branch_is_noted(recorder):
    answer_with_openinference(recorder)
    [cut_short] = recorder.run(without="support").cases
    assert (cut_short.output, "lacks its outermost span" in cut_short.error) == (None, True)

    recorder = Recorder()
    with recorder.span("outer", "chain", **{"input.value": "Q", "output.value": "A"}):
        answer_with_openinference(recorder)
    run = recorder.run(without="support")
    assert (run.cases[0].output, len(run.cases[0].steps)) == ("A", 2)
    assert "some spans are missing" in run.notes[0]


def test_errors_are_missing_and_other_work_is_counted(recorder):
    with recorder.span("support", "agent", **{"input.value": "Q", "output.value": "Sor"}) as agent:
        agent.set_status(StatusCode.ERROR, "Timed out")
    recorder.provider.get_tracer("web").start_span("GET /health").end()
    with recorder.span("grade", "evaluator"), recorder.span("judge", "llm", **{"input.value": "?"}):
        pass
    run = recorder.run()
    assert [(case.output, case.error) for case in run.cases] == [(None, "Timed out")]
    assert run.notes == ["Left out: 2 traces with no work of the AI system."]


def test_a_score_is_deterministic_only_where_the_trace_says_that_code_gave_it(recorder):
    scores = {}
    for number, rater in enumerate(("CODE", "LLM", "HUMAN")):
        given = {"name": "short" if rater == "CODE" else "ok", "annotator_kind": rater}
        given["label"] = "fail" if rater == "HUMAN" else "pass"
        scores |= {f"evaluations.{number}.evaluation.{key}": given[key] for key in given}
    with recorder.span("support", "agent", **{"output.value": "A"}, **scores) as agent:
        result = {"gen_ai.evaluation.name": "Relevance", "gen_ai.evaluation.score.value": 0.5}
        agent.add_event("gen_ai.evaluation.result", result)
    [case] = recorder.run().cases
    assert {name: (one.value, one.deterministic) for name, one in case.scores.items()} == {
        "short": (True, True),
        "ok": (True, False),
        "ok_human": (False, False),
        "relevance": (0.5, False),
    }


def test_ids_made_from_inputs_pair_two_recordings():
    def ids():
        recorder = Recorder()
        answer_with_openinference(recorder)
        return [case.id for case in recorder.run(make_ids=True).cases]

    assert ids() == ids()


def test_the_command_page_and_api_know_traces_and_group_their_sessions(
    recorder, team, cli, visit, tmp_path
):
    for number in range(4):
        with using_session(f"chat-{number // 2}"):
            answer_with_openinference(recorder, f"Question {number}")
    lines = recorder.file.getvalue()
    (tmp_path / "traces.jsonl").write_text(lines)
    assert "2 groups, by session_id" in cli("import", "traces.jsonl", "--run", "v1").out

    spans = [one for line in lines.splitlines() for one in json.loads(line)["resourceSpans"]]
    document = json.dumps({"resourceSpans": spans}, indent=2).encode()
    olive = visit("olive")
    olive.post("/projects/default/import", file=(io.BytesIO(document), "t.json"), name="v2")
    assert "2 groups, by session_id" in olive.get("/projects/default/runs/v2").text
    reply = olive.client.post(
        "/api/v1/projects/default/runs",
        data={"file": (io.BytesIO(document), "t.json"), "run": "v3"},
        headers={"Authorization": f"Bearer {team.token('olive')}"},
    )
    assert "2 groups, by session_id" in reply.json["runs"][0]["summary"]


def test_a_query_for_a_search_is_not_taken_for_the_answer(recorder):
    with recorder.span("support", "chain", **{"input.value": "Where is it?"}):
        with recorder.span("rewrite", "llm", **{"output.value": "order status"}):
            pass
        with recorder.span("search", "retriever"):
            pass
    [case] = recorder.run().cases
    assert (case.input, case.output) == ("Where is it?", None)
