import asyncio
import json
import subprocess
import sys
import threading
from html.parser import HTMLParser

import pytest

import secondread
from secondread.app.client import polls
from secondread.app.client.results import Result
from secondread.app.client.uploads import run_file
from secondread.app.models import Queue
from tests.support.servers import free_port

POLICY = """
metrics: [{id: p, type: human_rate, criterion: correct}]
rules: [{id: r, metric: p, min: 0.5}]
"""


def label_soon(team, queue):
    timer = threading.Timer(0.4, team.label, (queue, "mia", "pass"))
    timer.start()
    return timer


def test_client_goes_from_records_to_a_decision(team, server, tmp_path, monkeypatch, cli):
    import pandas as pd
    from PIL import Image

    client = secondread.Client(server.url, team.token())
    policy = tmp_path / "policy.yaml"
    policy.write_text(POLICY)
    records = [
        {"id": f"c{n}", "input": f"Q{n}", "reply": f"A{n}", "score.correct": n != 7}
        for n in range(60)
    ]

    async def notebook_cell():
        return client.import_run(iter(records), run="ré 1", mapping={"output": "reply"})

    [run] = asyncio.run(notebook_cell())
    assert (run.name, run.cases) == ("ré 1", 60)
    assert [case["id"] for case in client.cases("ré 1")] == [one["id"] for one in records]
    assert [case["id"] for case in client.cases("ré 1", show="fail")] == ["c7"]

    frame = pd.DataFrame(records).rename(columns={"reply": "output"}).convert_dtypes()
    frame.loc[3, "score.correct"] = pd.NA
    client.import_run(frame.set_index("id"), run="frame")
    assert [case["id"] for case in client.cases("frame", show="unscored")] == ["c3"]

    (tmp_path / "suite").mkdir()
    Image.new("RGB", (4, 4)).save(tmp_path / "suite/cat.png")
    case = {"id": "a", "input": {"image": "cat.png"}, "output": "A cat"}
    (tmp_path / "suite/run.jsonl").write_text(json.dumps(case))
    [pictured] = client.import_run(tmp_path / "suite/run.jsonl", run="pictured")
    assert "1 image" in pictured.summary

    undecided = client.gate("ré 1", policy)
    assert (bool(undecided), undecided.passed, undecided.needs_queue) == (False, False, True)
    opened = client.open_queue("ré 1", criterion="correct", reviewers=["mia"], sample=40)
    assert opened.review_url == f"{server.url}/queues/{opened.id}/review"
    assert not client.gate("ré 1", policy).needs_queue
    labelling = label_soon(team, team.session.get(Queue, opened.id))
    passed = client.gate("ré 1", policy, wait=30, record=True)
    labelling.join()
    assert (bool(passed), passed.decision, passed.exit_code) == (True, "PASS", 0)
    assert passed.rules[0].lower >= 0.5
    assert passed.json["record"]["result"]["decision"] == "PASS"
    assert {label["annotator"] for label in client.labels(opened)} == {"mia"}

    team.policy("rules: [{id: better, metric: correct, kind: superiority}]", "compare")
    assert [rule.id for rule in client.compare("ré 1", "frame").rules] == ["better"]

    team.store("cut short", [], status="PARTIAL")
    with pytest.raises(secondread.IncompleteRun, match="PARTIAL, not complete"):
        client.gate("cut short", policy, wait=600)
    where = ("--server", server.url, "--token", team.token(), "--policy", policy)
    incomplete = cli("gate", "cut short", "--json", "--wait", 600, *where)
    assert (incomplete.code, json.loads(incomplete.out)["decision"]) == (5, None)
    for wrong, words in [
        (lambda: client.gate("absent", policy), "absent"),
        (lambda: client.cases("frame", shwo="fail"), "shwo"),
        (lambda: client.import_run(records, run="no output"), "output"),
        (lambda: secondread.Client(server.url, "sr_wrong").gate("frame"), "token"),
    ]:
        with pytest.raises(secondread.Refusal, match=words):
            wrong()
    with pytest.raises(secondread.Outage, match="could not be reached"):
        secondread.Client(f"http://127.0.0.1:{free_port()}", "sr_any").gate("frame", wait=600)


@pytest.mark.parametrize(
    ("cases", "words"),
    [
        ("absent.jsonl", "absent.jsonl cannot be read"),
        ({"id": ["a"]}, "not dict"),
        ([{"id": "a"}, "b"], "Record 2 must be a dict"),
        ([{"id": "a", "output": {1}}], "Record 1 .* type set"),
    ],
)
def test_what_is_not_cases_is_refused_before_anything_is_sent(cases, words):
    with pytest.raises(secondread.Refusal, match=words), run_file(cases):
        pass


def test_importing_loads_only_what_is_used(tmp_path):
    for name in ("app", "stats"):
        (tmp_path / f"{name}.py").write_text("owner = 'the user'")
    script = """
import sys
before = set(sys.modules)
import secondread
added = {name.partition(".")[0] for name in set(sys.modules) - before}
assert added - sys.stdlib_module_names == {"secondread"}, added
secondread.Client("https://review.example.org", "sr_any")
assert not {"flask", "numpy", "pandas", "pydantic", "sqlalchemy"} & set(sys.modules)
import app, stats
assert app.owner == stats.owner == "the user"
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_result_explains_itself_and_keeps_users_text_as_text(team):
    run = team.run("<img src=x> & co")
    team.label(team.queue(run.name), "mia", "fail")
    result = Result(team.gate(run, POLICY.replace("id: r", "id: <i>r")).as_json())
    with pytest.raises(AssertionError) as failure:
        assert result.passed
    assert f"FAIL: {run.name}. <i>r: {result.rules[0].sentence}" in str(failure.value)
    assert "Next: Read the cases" in str(result)

    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _attributes: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(result._repr_html_())
    assert "table" in tags and not {"img", "i"} & tags
    assert {"<i>r", "❌ FAIL", f"❌ FAIL: {run.name}"} <= set(texts)


def test_local_gate_waits_until_people_decide_or_time_is_up(team, cli):
    team.run()
    team.policy(POLICY)
    queue = team.queue()
    too_short = cli("gate", "v1", "--wait", 1, "--json")
    assert (too_short.code, json.loads(too_short.out)["exit_code"]) == (3, 3)
    assert too_short.err.count("Waiting up to 1 second.") == 1
    labelling = label_soon(team, queue)
    assert cli("gate", "v1", "--wait", 30).code == 0
    labelling.join()


def reply(decision, action="label"):
    rule = {"decision": decision, "next_step": None if action == "blind" else {"action": action}}
    return {"decision": decision, "rules": [rule]}


UNDECIDED = reply("INSUFFICIENT_EVIDENCE")
DOWN = secondread.Outage("down")


@pytest.mark.parametrize(
    "replies",
    [
        [UNDECIDED, DOWN, DOWN, reply("MANUAL_REVIEW", "resolve"), reply("PASS")],
        [reply("INSUFFICIENT_EVIDENCE", "blind"), reply("FAIL")],
        [{"decision": None, "run_status": "RUNNING"}, {"decision": None, "run_status": "PARTIAL"}],
        [UNDECIDED, reply("INSUFFICIENT_EVIDENCE", None)],
    ],
    ids=["restart", "blind", "running", "no label can help"],
)
def test_waiting_ends_only_when_there_is_nothing_to_wait_for(replies, monkeypatch):
    monkeypatch.setattr(polls, "FIRST_PAUSE_SECONDS", 0)
    assert polls.await_decision(asking(iter(replies).__next__), 30) is replies[-1]


def test_server_that_stays_down_ends_the_wait_with_an_error():
    replies = iter([UNDECIDED])
    with pytest.raises(secondread.Outage):
        polls.await_decision(asking(lambda: next(replies, DOWN)), 0.05)


def asking(next_reply):
    def ask():
        if (answer := next_reply()) is DOWN:
            raise DOWN
        return answer

    return ask
