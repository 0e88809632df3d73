"""Rules with `max_failures`."""

import pytest

from secondread.app.errors import Refusal
from secondread.app.labels.blind_viewers import blindfold_of
from secondread.app.results.policy.schema import parse_policy
from secondread.app.results.records.schema import digest_of
from secondread.app.results.records.verify import verify
from tests.support.segmented_runs import decisions, read_until_it_stops, recorded, rules, store
from tests.support.team import text_of


@pytest.mark.parametrize(
    ("failed", "errors", "allowed", "decision"),
    [
        (0, 0, 0, "PASS"),
        (1, 0, 0, "FAIL"),
        (0, 1, 0, "INSUFFICIENT_EVIDENCE"),
        (1, 1, 2, "PASS"),
        (3, 5, 2, "FAIL"),
    ],
)
def test_failures_are_counted_whatever_the_groups(team, failed, errors, allowed, decision):
    def good(n):
        return None if n >= 27 - errors else n >= failed

    run = store(team, 27, good, group=lambda n: f"g{n // 9}")
    policy = rules(f"max_failures: {allowed}")
    [rule] = team.gate(run, policy).rules
    assert (rule.decision, rule.failures, rule.counts.missing) == (decision, failed, errors)
    assert rule.interval.lower is None
    recorded(team, run, policy)


def test_a_count_reads_people_and_never_a_judge(team, visit):
    run = store(team, 40, lambda n: True, check=False)
    policy = "require_validated_evaluators: false\n" + rules("max_failures: 1")
    team.policy(policy)
    [rule] = team.gate(run, policy).rules
    assert (rule.decision, rule.next_step.action) == ("INSUFFICIENT_EVIDENCE", "sample")
    queue = team.queue(sample="until_decided", reviewers=["mia", "adam"])
    hidden = team.gate(run, policy, blindfold=blindfold_of(team.session, team.accounts["adam"]))
    assert hidden.rules[0].failures is None
    assert read_until_it_stops(team, queue, lambda n: n != 3).stopped == "decided"
    assert team.gate(run, policy).decision == "PASS"
    assert "People fail 1 of 40" in text_of(visit("olive").get("/projects/default/runs/v1/gate"))
    record = recorded(team, run, policy)
    record["evidence"][0]["counted"][0]["cases"].remove("c3")
    assert verify(record | {"digest": digest_of(record)}, "record").problems

    # Reading it again does not take a failure back.
    team.label(team.queue(sample=40, carry=False), "mia", "pass")
    strict = rules("max_failures: 0", "max_failures: 0, where: {language: de}")
    assert decisions(team.gate(run, strict)) == {"r0": "FAIL", "r1": "PASS"}
    recorded(team, run, strict)


@pytest.mark.parametrize(
    "ask",
    ["max_failures: -1", "max_failures: 0.5", "max_failures: true", "max_failures: 0, min: 0.5"],
)
def test_a_count_is_a_whole_number_and_stands_alone(ask):
    with pytest.raises(Refusal):
        parse_policy(rules(ask), "policy", "release")
