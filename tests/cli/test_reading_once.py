"""A command reads a settings file once, and remembers nothing of a workspace that it has let go."""

import json
import os
from types import SimpleNamespace

import pytest

from secondread.app.backups.archive import back_up
from secondread.app.backups.recovery import restore
from secondread.app.client import polls
from secondread.app.client.remote import Remote
from tests.support.team import number_of

POLICY = """
metrics: [{id: people, type: human_rate, criterion: correct}]
rules: [{id: piped, metric: people, min: 0.1}]
"""


@pytest.fixture
def pipe():
    """The path of a policy that can be read only once."""
    reading, writing = os.pipe()
    os.write(writing, POLICY.encode())
    os.close(writing)
    yield f"/dev/fd/{reading}"
    os.close(reading)


def test_review_decides_under_a_policy_from_a_pipe(team, cli, pipe):
    team.run(size=5, judge=None)
    options = ["--criterion", "correct", "--sample", 5, "--by", "kim", "--policy", pipe]
    done = cli("review", "v1", *options, stdin="ppppp")
    assert (done.code, done.err) == (0, "") and "piped" in done.out


@pytest.mark.parametrize("in_a_file", [False, True])
def test_queue_open_sends_a_server_the_policy_from_a_pipe(
    team, app, cli, pipe, tmp_path, monkeypatch, in_a_file
):
    def call(_remote, method, *steps, json):
        assert json["policy"] == POLICY
        headers = {"Authorization": f"Bearer {team.token()}"}
        path = "/".join(["/api/v1", *steps])
        return app.test_client().open(path, method=method, json=json, headers=headers).json

    monkeypatch.setattr(Remote, "call", call)
    team.run(judge=None)
    keys = f"run: v1, criterion: correct, reviewers: [mia], sample: until_decided, policy: {pipe}"
    (tmp_path / "queue.yaml").write_text(f"{{{keys}}}")
    asked = ["queue.yaml"] if in_a_file else ["--for", "v1", "--reviewers", "mia", "--policy", pipe]
    done = cli("queue", "open", *asked, "--server", "http://127.0.0.1", "--token", "unused")
    assert done.code == 0, done.err


def test_a_waiting_gate_remembers_nothing_from_before_a_restore(team, cli, tmp_path, monkeypatch):
    config = team.workspace.config
    team.policy(POLICY.replace("rules: [", "rules: [{id: judged, metric: correct, min: 0.1}, "))
    team.run(size=40, judge=lambda n: n % 2)
    team.run("v2", size=40, judge=lambda n: n % 2)
    queue = team.queue()
    # A first label fixes when the queue was shown, so both histories reach the same state.
    team.label(queue, "mia", "pass", only={"c1"})
    back_up(config, tmp_path / "before.backup", overwrite=False)

    def label(passes):
        team.label(queue, "mia", lambda key: "pass" if number_of(key) % 2 == passes else "fail")

    def restore_and_label_otherwise(_seconds):
        team.session.close()
        team.workspace.engine.dispose()
        restore(config, tmp_path / "before.backup", overwrite=True)
        team.session.add(queue)
        team.session.expire_all()
        label(0)
        time.monotonic = lambda: 2

    label(1)
    time = SimpleNamespace(monotonic=lambda: 0, sleep=restore_and_label_otherwise)
    monkeypatch.setattr(polls, "time", time)
    done = cli("gate", "v2", "--wait", 1, "--json")
    assert "decide the rule “piped”" in done.err
    assert json.loads(done.out)["rules"][0]["decision"] == "MANUAL_REVIEW"
