"""A command reads a settings file once, and remembers nothing of a workspace that it has let go."""

import os

import pytest

from secondread.app.client.remote import Remote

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
