"""An export tells a value from the lack of one, and says why it is lacking."""

import pytest

from secondread.app.review import queue_changes
from tests.review.sheets.test_exports import exported

TWO = {"kind": "annotation", "reviewers": ["mia", "max"], "num_annotators_per_item": 2}


def marks(start):
    return [{"start": start, "end": start + 1, "label": "x", "text": "Answer"[start]}]


@pytest.mark.parametrize(
    ("kind", "one", "other", "value"),
    [
        ("choice", "x", "y", None),
        ("multi_choice", ["x"], ["y"], None),
        ("multi_choice", [], [], []),
        ("span", marks(0), marks(1), None),
        ("span", marks(0), [], None),
        ("span", [], [], []),
    ],
)
def test_only_a_case_with_a_value_is_settled(team, visit, kind, one, other, value):
    team.run(size=1)
    queue = team.queue(questions=[{"type": kind, "name": "q", "labels": ["x", "y"]}], **TWO)
    team.label(queue, "mia", one)
    team.label(queue, "max", other)
    [row] = exported(visit("adam"), queue, "values")
    assert (row["value"], row["state"]) == (value, "missing" if value is None else "settled")


def test_a_tie_that_awaits_its_boost_is_open_until_the_queue_closes(team, visit):
    team.run(size=1)
    per_item = {"default": 2, "adaptive": {"boost_to": 3}}
    queue = team.queue(
        kind="annotation", reviewers=["mia", "max", "mo"], num_annotators_per_item=per_item
    )
    team.label(queue, "mia", "pass")
    team.label(queue, "max", "fail")
    assert exported(visit("adam"), queue, "values")[0]["state"] == "open"
    queue_changes.close(team.session, queue, None)
    team.session.commit()
    assert exported(visit("adam"), queue, "values")[0]["state"] == "missing"


def test_a_resolved_paired_verdict_keeps_both_verdicts(team, visit):
    team.run("v1", size=1), team.run("v2", size=1)
    queue = team.queue("v2", baseline="v1", question="paired_verdict", adjudication={}, **TWO)
    team.label(queue, "mia", {"baseline": "pass", "candidate": "pass"})
    team.label(queue, "max", {"baseline": "pass", "candidate": "fail"})
    team.resolve(queue, "c0", {"baseline": "fail", "candidate": "fail"})
    [row] = exported(visit("adam"), queue, "values")
    assert (row["value"], row["value.baseline"], row["value.candidate"]) == (0, "fail", "fail")


def test_cant_tell_on_text_is_exported_as_such(team, visit):
    team.run(size=1)
    queue = team.queue(kind="annotation", questions=[{"type": "text", "name": "better"}])
    team.label(queue, "mia", None)
    assert exported(visit("adam"), queue, "labels")[0]["value"] == "cant_tell"
