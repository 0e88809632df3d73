"""A queue that asks several criteria holds a sample for each, and each stands alone."""

import pytest

from secondread.app.labels.record import Entry, record
from secondread.app.models import Draw, ItemValue, Resolution
from secondread.app.queues.blindfold import Blindfold
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records.create import make_record
from secondread.app.results.records.verify import verify
from secondread.app.review.resolutions import resolve
from secondread.app.review.rounds import extend
from tests.support.team import draws_of, number_of

pytestmark = pytest.mark.databases("sqlite", "postgresql")

QUESTIONS = [{"type": "verdict", "name": "correct"}, {"type": "verdict", "name": "polite"}]
POLICY = """
metrics: [{id: manners, type: human_rate, criterion: polite}]
rules: [{id: right, metric: correct, min: 0.5}, {id: kind, metric: manners, min: 0.5}]
"""


def answer(team, queue, name, answers_for):
    reviewer = team.reviewer(queue, name)
    entries = [
        Entry(reviewer, item.id, answers_for(number_of(item.case_key)))
        for item in team.items(queue)
        if item.free
    ]
    record(team.session, queue, entries)
    team.session.commit()


def test_each_criterion_is_decided_as_if_it_had_been_sampled_alone(team):
    run = team.run(size=400)
    queue = team.queue(questions=QUESTIONS, sample=30, seed="one")
    extend(team.session, queue, 2, None)
    team.session.commit()
    assert [sample.draw for sample in queue.samples] == ["guided", "uniform"]
    assert 60 < queue.item_count < 90
    assert team.session.query(Draw).count() == 120
    answer(team, queue, "mia", lambda n: {"correct": "pass" if n % 4 else "fail", "polite": "fail"})
    together = team.gate(run, POLICY).rules
    assert [rule.decision for rule in together] == ["PASS", "FAIL"]

    twin = team.run("twin", size=400)
    alone = team.queue("twin", sample=30, seed="one")
    extend(team.session, alone, 2, None)
    team.session.commit()
    team.label(alone, "mia", lambda key: "pass" if number_of(key) % 4 else "fail")
    assert len(draws_of(alone)) == 60
    assert team.gate(twin, POLICY).rules[0].interval == together[0].interval


def test_cant_tell_splits_and_resolutions_belong_to_one_question(team):
    run = team.run(size=1)
    queue = team.queue(
        questions=QUESTIONS, reviewers=["mia", "max", "mo"], num_annotators_per_item=2
    )
    answer(team, queue, "mia", lambda _: {"correct": "pass", "polite": "pass"})
    answer(team, queue, "max", lambda _: {"correct": "fail", "polite": None})
    [item] = team.items(queue)

    def states():
        team.session.expire_all()
        values = team.session.query(ItemValue).order_by(ItemValue.question)
        return [(value.state, value.value) for value in values]

    assert (states(), item.wanted) == ([("split", None), ("open", None)], 1)
    both = {"correct": "fail", "polite": "pass"}
    resolve(team.session, queue, item, both, by=team.accounts["olive"], blindfold=Blindfold())
    team.session.commit()
    assert team.session.query(Resolution).one().answers == {"correct": "fail"}

    answer(team, queue, "mo", lambda _: {"correct": "pass", "polite": "fail"})
    assert states() == [("resolved", 0), ("split", None)]
    reasons = [rule.reason for rule in team.gate(run, POLICY).rules]
    assert reasons == ["interval_spans_threshold", "unresolved_disagreement"]
    made = make_record(team.session, PolicyText(POLICY, "release.yaml"), run)
    assert verify(made.as_json(), "the record").problems == []
