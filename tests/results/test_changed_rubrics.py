"""Samples of the same answers under different rubrics. All labels are synthetic."""

import pytest

from tests.support.sampling import floor, sampled, seeds  # noqa: F401

PEOPLE = "metrics: [{id: people, type: human_rate, criterion: correct}]\n"


@pytest.mark.parametrize("policy", [floor(0.75), PEOPLE + floor(0.75, "people")])
def test_a_pass_under_a_laxer_rubric_gives_way_to_the_sample_under_the_new_one(team, cli, policy):
    run = team.run(size=400)
    sampled(team, lambda n: True, rubric="Pass what is on topic.")
    sampled(team, size=4, rubric="Pass what is\non topic.")
    assert team.gate(run, policy).decision == "PASS"

    stricter = sampled(team, size=30, rubric="Pass only what is true.")
    [rule] = team.gate(run, policy).rules
    assert (rule.decision, rule.look.sample.queue_id) == ("INSUFFICIENT_EVIDENCE", stricter.id)
    assert "2 samples labelled under another rubric" in rule.notes[0]
    team.policy(policy)
    assert cli("gate", "v1", "--record", "record.json").code == 3
    assert cli("verify", "record.json").code == 0


def test_a_criterions_own_rubric_counts_as_the_queues_does(team):
    run = team.run(size=400)
    sampled(team, lambda n: True, rubric="Be fair.")
    stricter = [{"name": "correct", "rubric": "Pass only what is true."}]
    sampled(team, size=30, rubric="Be fair.", criterion=None, criteria=stricter)
    assert team.gate(run, floor(0.75)).decision == "INSUFFICIENT_EVIDENCE"


def test_a_new_rubric_erases_no_fail(team):
    run = team.run(size=400)
    sampled(team, lambda n: False, rubric="Pass only what is true.")
    sampled(team, lambda n: True, rubric="Pass what is on topic.")
    assert team.gate(run, floor(0.75)).rules[0].reason == "contradicting_looks"
