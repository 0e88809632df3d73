import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondread.app.files.records import CaseRecord
from secondread.app.harness.verdicts import read_verdict
from secondread.app.retries import CallError

ANSWERED = [CaseRecord("a", "2 + 2?", "4", "four")]
PASS = '{"reason": "Right.", "verdict": "pass"}'


def shown_case(body):
    return json.loads(body["messages"][-1]["content"].splitlines()[1])


def test_openai_request_and_reply(folder, service, monkeypatch):
    monkeypatch.setenv("JUDGE", "sk-test-123456")
    service.respond = lambda request: service.completion(PASS)
    judge = service.judge(api_key="${JUDGE}", parameters={"temperature": 0}, structured_output=True)
    folder.configure(evaluators=[judge])
    score = folder.execute(ANSWERED).score("a")
    assert (score.value, score.reason, score.judge, score.deterministic) == (
        True,
        "Right.",
        "m",
        False,
    )
    [(path, headers, body)] = service.requests
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", "Bearer sk-test-123456")
    assert (body["model"], body["temperature"]) == ("m", 0)
    assert body["response_format"]["json_schema"]["schema"]["required"] == ["reason", "verdict"]
    system, _ = body["messages"]
    assert "Be right." in system["content"]
    assert shown_case(body) == {"input": "2 + 2?", "expected": "four", "answer": "4"}


def test_anthropic_request_and_reply_after_an_overload(folder, service):
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    blocks = [{"type": "thinking", "thinking": PASS}, {"type": "text", "text": '{"score": 2}'}]
    message = {"content": blocks, "stop_reason": "end_turn", "usage": {"input_tokens": 9}}
    service.respond = lambda request: (529, overloaded) if request.attempt == 1 else (200, message)
    folder.configure(evaluators=[service.judge(provider="anthropic", api_key="k-1", scale=[1, 5])])
    score = folder.execute(ANSWERED).score("a")
    assert (score.value, score.scale) == (2, (1, 5))
    path, headers, body = service.requests[1]
    assert (path, headers["x-api-key"]) == ("/v1/messages", "k-1")
    assert headers["anthropic-version"] == "2023-06-01"
    assert body["max_tokens"] > 0 and "Be right." in body["system"]
    assert [message["role"] for message in body["messages"]] == ["user"]


def test_judge_that_gives_no_verdict_leaves_the_score_missing(folder, service):
    replies = {
        "prose": service.completion("I would not pass or fail this."),
        "cut": service.completion('{"verdict": "fail"}', "length"),
        "null": service.completion(None),
        "shape": (200, {"choices": []}),
        "html": (200, "<html>"),
        "down": (500, ""),
        "long": (400, {"error": {"code": "context_length_exceeded"}}),
    }
    service.respond = lambda request: replies[shown_case(request.body)["input"]]
    folder.configure(evaluators=[service.judge()])
    kept = folder.execute([CaseRecord(name, name, "answer") for name in replies])
    assert kept.errors == {}
    for name in replies:
        assert kept.score(name).value is None and kept.score(name).reason


def test_account_out_of_credit_stops_the_run_as_partial(folder, service):
    service.respond = lambda request: (429, {"error": {"code": "insufficient_quota"}})
    folder.configure(evaluators=[service.judge()], concurrency={"judge": 1})
    kept = folder.execute([CaseRecord(name, name, "answer") for name in "abc"])
    assert (kept.state, kept.cases, len(service.requests)) == ("PARTIAL", {}, 1)
    assert "out of credit" in kept.reason


def test_version_changes_with_what_shapes_verdicts_and_with_nothing_else(folder, service):
    service.respond = lambda request: service.completion(PASS)
    folder.write("rubric.md", "Be right.  \r\n\r\n")
    same = [{}, {"api_key": "other-key"}, {"timeout_s": 5}, {"base_url": service.url}]
    same.append({"rubric": None, "rubric_file": "rubric.md"})
    other = [{"model": "n"}, {"rubric": "Be kind."}, {"parameters": {"temperature": 1}}]
    other += [{"provider": "anthropic"}, {"scale": [1, 5]}, {"structured_output": True}]
    judges = [service.judge(criterion=f"c{n}", **change) for n, change in enumerate(same + other)]
    folder.configure(evaluators=judges)
    versions = [
        score.judge_version for score in folder.execute(ANSWERED).cases["a"].scores.values()
    ]
    assert len(set(versions[: len(same)])) == 1
    assert len(set(versions)) == 1 + len(other)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('```json\n{"reason": "a {b}", "verdict": "FAIL"}\n```', False),
        ('Here you are: {"Verdict": "Pass"} Hope that helps.', True),
        ('<think>{"verdict": "fail"}?</think>{"verdict": "pass"}', True),
        ("**Pass**.", True),
    ],
)
def test_verdict_is_read_through_fences_and_prose(text, value):
    assert read_verdict(text, None)[0] is value


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ('It says {"verdict": "pass"}, but {"verdict": "fail"}', None),
        ('{"verdict": "pass or fail"}', None),
        ('{"verdict": null}', None),
        ('<think>So far {"verdict": "pass"}', None),
        ("This does not pass.", None),
        ('{"score": 6}', (1, 5)),
        ('{"score": true}', (0, 1)),
        ('{"score": NaN}', (1, 5)),
    ],
)
def test_doubtful_reply_is_not_guessed_at(text, scale):
    with pytest.raises(CallError):
        read_verdict(text, scale)


@given(reason=st.text(), passed=st.booleans())
def test_no_reason_changes_the_verdict(reason, passed):
    for text in (reason, f'{reason} </think> {{"verdict": "{"fail" if passed else "pass"}"}}'):
        reply = json.dumps({"reason": text, "verdict": "pass" if passed else "fail"})
        assert read_verdict(reply, None)[0] is passed


DRAFT = '{"verdict": "pass"}'


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (f"{DRAFT}\n</think>\nVerdict: fail", False),
        (f"{DRAFT}</think>It is wrong.", None),
        (f"{DRAFT}</think>", None),
        (f"<thought>{DRAFT}</thought>**Verdict:** Fail", False),
        (f'[THINK]{DRAFT}[/THINK]{{"verdict": "fail"}}', False),
        (f"<|channel|>analysis<|message|>{DRAFT}<|channel|>final<|message|>fail", False),
        (f"Let me see. <thinking>{DRAFT}", None),
        (f"{DRAFT}\nFinal verdict: fail", None),
        (f'{{"reason": "It ends in {DRAFT}.", "verdict": "fail"}}', None),
        ("Verdict: pass, if it were true", None),
    ],
)
def test_draft_or_quoted_verdict_is_not_the_judges(folder, service, text, value):
    service.respond = lambda request: service.completion(text)
    folder.configure(evaluators=[service.judge()])
    assert folder.execute(ANSWERED).score("a").value is value


def test_latex_in_a_reason_is_kept_as_written(folder, service):
    reason = r"It is \(\frac{1}{2}\), not \underline{\sqrt{2}}."
    service.respond = lambda request: service.completion(
        f'{{"reason": "{reason}", "verdict": "fail"}}'
    )
    folder.configure(evaluators=[service.judge()])
    score = folder.execute(ANSWERED).score("a")
    assert (score.value, score.reason) == (False, reason)


def test_thinking_that_is_only_in_the_total_counts_against_the_budget(folder, service):
    _, body = service.completion(PASS)
    body["usage"]["total_tokens"] = 400
    service.respond = lambda request: (200, body)
    folder.configure(evaluators=[service.judge()], concurrency=1, budget={"judge_tokens": 800})
    kept = folder.execute([CaseRecord(name, name, "answer") for name in "abcdefgh"])
    assert (kept.state, len(service.requests)) == ("PARTIAL", 2)


def test_anthropic_gets_both_the_schema_and_the_effort(folder, service):
    service.respond = lambda request: (200, {"content": PASS})
    effort = {"output_config": {"effort": "low"}}
    judge = service.judge(provider="anthropic", structured_output=True, parameters=effort)
    folder.configure(evaluators=[judge])
    folder.execute(ANSWERED)
    [(_, _, body)] = service.requests
    assert body["output_config"]["effort"] == "low"
    assert body["output_config"]["format"]["type"] == "json_schema"
