"""`criteria` in a queue file: several questions, read once."""

import pytest

from secondread.app.errors import Refusal
from secondread.app.files.settings import validate
from secondread.app.queues.spec import QueueSpec

FLUENCY = {"name": "fluency", "scale": [1, 5], "rubric": "How well it reads."}


def asked(**settings):
    spec = validate(QueueSpec, {"run": "v1", **settings}, "The queue")
    return [(question.name, question.type, question.rubric) for question in spec.questions]


def test_criteria_are_names_or_carry_their_own_scale_and_rubric():
    assert asked(criteria=["correct", FLUENCY]) == [
        ("correct", "verdict", ""),
        ("fluency", "score", "How well it reads."),
    ]
    assert asked(criteria="correct, polite") == asked(criteria=["correct", "polite"])
    mixed = ["tone", {"name": "correct", "question": "paired_verdict"}]
    assert [kind for _, kind, _ in asked(criteria=mixed, baseline="v0")] == [
        "preference",
        "paired_verdict",
    ]
    pairs = asked(criteria=["correct", "tone"], baseline="v0", question="paired_verdict")
    assert {kind for _, kind, _ in pairs} == {"paired_verdict"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"criteria": ["a", "a"]}, "criteria: two have the same name"),
        ({"criteria": ["a"], "criterion": "b"}, "either criteria"),
        ({"criteria": [{"name": "a", "scale": 5}]}, "lowest, highest"),
        ({"criteria": [{"name": "a", "rubrik": "x"}]}, "rubrik"),
    ],
)
def test_criteria_that_cannot_be_asked_are_refused_with_the_cause(settings, cause):
    with pytest.raises(Refusal) as refused:
        asked(**settings)
    assert cause in " ".join([refused.value.message, *refused.value.problems])
