"""Which cases an import puts in one group."""

import io
import json

import pytest

from secondread.app.models import Run
from secondread.app.runs.groups import groups_of
from secondread.app.runs.queries import find_run
from tests.support.team import field_of, text_of

CHATS = """\
id,Question,output,Session ID,topic,score.ok
a,q1,x,7,law,pass
b,q2,x,7,tax,pass
c,q3,x,8,tax,fail
d,q3,x,,,pass
"""


def imported(team, cli, tmp_path, extras, *flags):
    """The groups of cases a, b, c, ..., whose inputs differ unless `extras` gives them."""
    lines = [
        json.dumps({"id": key, "input": f"Question {key}", "output": "Yes", **extra})
        for key, extra in zip("abcdef", extras, strict=False)
    ]
    (tmp_path / "run.jsonl").write_text("\n".join(lines))
    assert cli("import", tmp_path / "run.jsonl", "--run", "v1", *flags).code == 0
    return groups_in(team, "v1")


def groups_in(team, name):
    run = find_run(team.session, team.project, name)
    groups = groups_of(team.session, [run])
    assert (run.group_count or run.case_count) == len(groups)
    return " ".join(map("".join, groups))


def chat(value, field="conversation_id", **rest):
    return {"metadata": {field: value}, **rest}


def played(conversation):
    return [chat(conversation, input="Hi"), chat(conversation, input="Cancel my order")]


@pytest.mark.parametrize(
    ("extras", "groups"),
    [
        ([{}, {}, {}], "a b c"),
        (
            [{"group": 7}, {"group": "7 "}, {"group": 7.0}, {"group": ""}, {"group": None}],
            "abc d e",
        ),
        ([chat(1), chat(1), chat(2), chat(1, "threadId"), chat(1, "thread_id")], "ab c de"),
        ([chat(1, group="x"), chat(1, group="y"), chat(2, group="y")], "a bc"),
        ([{"input": "q"}, {"input": "q"}, {"input": "q", "expected": "No"}, {}], "ab c d"),
        ([{"input": "Tell a joke"}] * 3, "a b c"),
        ([chat(1, input="q"), chat(2, input="q"), chat(3)], "ab c"),
        ([chat(1, input="Hi"), chat(1), chat(2, input="Hi"), chat(2)], "ab cd"),
        ([*played(1), *played(2), chat(3, input="Hi"), chat(3)], "abcd ef"),
        ([*played(1), *played(2), *played(3)], "ab cd ef"),
    ],
    ids=[
        "nothing shared",
        "a group field",
        "conversations",
        "a group before a conversation",
        "repeated questions",
        "a single question",
        "repeats with a session each",
        "chats that open alike",
        "a repeated chat",
        "a single chat, repeated",
    ],
)
def test_cases_are_grouped_unasked(team, cli, tmp_path, extras, groups):
    assert imported(team, cli, tmp_path, extras) == groups


@pytest.mark.parametrize(
    ("field", "groups"),
    [("user", "a bc"), ("User", "a bc"), ("who.id", "ac b"), ("input", "ab c"), ("none", "a b c")],
)
def test_a_named_field_decides(team, cli, tmp_path, field, groups):
    extras = [
        {"group": "x", "input": "q", "user": "ana", "who": {"id": 1}},
        {"group": "x", "input": "q", "user": "ben", "who": {"id": 2}},
        {"group": "x", "user": "ben", "who": {"id": 1}},
    ]
    assert imported(team, cli, tmp_path, extras, "--group", field) == groups


def test_the_command_says_what_it_grouped_and_refuses_a_field_that_no_case_has(team, cli, tmp_path):
    (tmp_path / "run.csv").write_text(CHATS)
    command = ("import", tmp_path / "run.csv", "--map", "input=Question", "--run")
    refused = cli(*command, "v1", "--group", "topci")
    assert (refused.code, team.session.query(Run).count()) == (2, 0)
    assert "topci" in refused.err
    said = " ".join(cli(*command, "v1").out.split())
    assert "The 4 cases form 2 groups, by repeated input and session_id" in said
    assert cli(*command, "v2", "--group", "question").code == 0
    assert groups_in(team, "v2") == "a b cd"


def test_the_page_and_the_api_take_the_field(team, visit):
    def file():
        return io.BytesIO(CHATS.replace("Question", "input").encode()), "run.csv"

    olive = visit("olive")
    preview = olive.post("/projects/default/import", file=file(), name="v1", group="topic")
    assert field_of(preview.text, "group") == "topic"
    columns = {f"map-{field}": field for field in ("id", "input", "output")}
    columns["score-rows"] = 1
    olive.post("/projects/default/import/1", name="v1", group="topic", **columns)
    assert "3 groups, by topic" in text_of(olive.get("/projects/default/runs/v1"))
    reply = olive.client.post(
        "/api/v1/projects/default/runs",
        data={"file": file(), "run": "v2", "options": json.dumps({"group": "topic"})},
        headers={"Authorization": f"Bearer {team.token()}"},
    )
    [run] = reply.json["runs"]
    assert (run["groups"], run["grouped_by"]) == (3, ["topic"])
    assert groups_in(team, "v1") == groups_in(team, "v2") == "a bc d"
