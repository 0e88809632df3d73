"""A judge checked on one run and used on another. All labels are synthetic."""

import json
from pathlib import Path

import pytest

from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.models import Project
from secondread.app.results.judges.report import judge_report
from tests.support.sampling import as_judged, floor, grow, sampled, seeds, verdicts  # noqa: F401

NO_WORSE = "rules: [{id: same, metric: correct, kind: non_inferiority, margin: 0.1}]"


def rule_on(team, run, policy, baseline=None, **options):
    return team.gate(run, policy, baseline, **options).rules[0]


def good_unless(bad_in_a_hundred):
    return lambda n: n % 100 >= bad_in_a_hundred


def leniently(is_good):
    """Fails a fifth of the bad answers, and passes all else."""
    return lambda n: is_good(n) or n % 5 != 0


def changed(team, name, since, unchanged, size=200, first_id=0):
    """The run `since`, with new answers from case `unchanged` on."""
    cases = []
    for n in range(size):
        case = CaseRecord(f"c{n + first_id}", f"Question {n}")
        case.output = f"Answer {n} of {since if n < unchanged else name}"
        case.scores["correct"] = ScoreRecord(as_judged(n), "judgy", "1")
        cases.append(case)
    return team.store(name, cases)


@pytest.fixture
def got_worse(team):
    """A lenient judge is checked on a 90% system, which then falls to 65%."""
    before = team.run("v1", 2000, leniently(good_unless(10)))
    sampled(team, good_unless(10), size=75)
    return team.run("v2", 2000, leniently(good_unless(35))), before


def test_a_lenient_judge_does_not_pass_a_system_that_got_worse(team, got_worse):
    rule = rule_on(team, got_worse[0], floor(0.75))
    assert (rule.decision, rule.read_from) == ("INSUFFICIENT_EVIDENCE", "corrected judge")
    assert rule.judge_estimate == pytest.approx(0.93)
    assert rule.interval.lower < 0.65 < rule.interval.upper
    assert (rule.next_step.action, rule.next_step.question) == ("sample", "verdict")


def test_a_comparison_is_corrected_too_and_reads_paired_verdicts_once_it_has_them(team, got_worse):
    after, before = got_worse
    unlabelled = rule_on(team, after, NO_WORSE, before)
    queue = team.queue("v2", baseline="v1", question="paired_verdict", sample=200)
    sides = {"baseline": verdicts(good_unless(10)), "candidate": verdicts(good_unless(35))}
    team.label(queue, "mia", lambda key: {side: says(key) for side, says in sides.items()})
    rule = rule_on(team, after, NO_WORSE, before)
    assert (rule.decision, rule.read_from) == ("FAIL", "people")
    assert rule.judge_estimate == pytest.approx(-0.05)
    assert unlabelled.decision != "PASS" and unlabelled.interval.lower < -0.25


def test_mending_only_what_the_judge_flagged_does_not_pass(team):
    # It catches half of the 30 bad answers in a hundred, so 85% are good once those are mended.
    team.run("v1", 1000, good_unless(15))
    sampled(team, good_unless(30), size=200)
    mended = rule_on(team, team.run("v2", 1000, lambda n: True), floor(0.9))
    assert mended.read_from == "corrected judge" and mended.interval.lower < 0.85


def test_more_checks_or_rounds_or_imports_do_not_turn_a_run_to_pass(team):
    team.run("v1", 400)
    first = sampled(team, size=30)
    run = team.run("v2", 400)
    before = rule_on(team, run, floor(0.66))
    assert (before.decision, before.read_from) == ("INSUFFICIENT_EVIDENCE", "corrected judge")
    team.run("other", 400)
    larger = sampled(team, run="other", size=300)
    grow(team, first, 3)
    team.label(first, "mia", verdicts(as_judged))
    for same in (run, team.run("again", 400, says="of v2")):
        rule = rule_on(team, same, floor(0.66))
        assert (rule.interval, rule.check_queue_id) == (before.interval, first.id)
    sampled(team, run="v1", size=40)
    later = rule_on(team, team.run("v3", 400), floor(0.66))
    assert (later.decision, later.check_queue_id) == ("PASS", larger.id)


def test_a_run_older_than_every_check_reads_the_first_to_pass_at_that_attempts_level(team):
    run = team.run("v0", 400)
    queues = []
    for name, size in (("v1", 6), ("v2", 60), ("v3", 200)):
        team.run(name, 400)
        queues.append(sampled(team, run=name, size=size))
    rule = rule_on(team, run, floor(0.5))
    assert (rule.check_queue_id, rule.interval.confidence) == (queues[1].id, 0.9875)


def test_a_check_that_finds_other_errors_withdraws_a_judge_that_still_agrees(team, visit):
    team.run("v1", 400)
    sampled(team, size=200)
    run = team.run("v2", 400)
    assert rule_on(team, run, floor(0.5)).decision == "PASS"
    team.run("v3", 400, lambda n: n % 20 != 0)
    sampled(team, lambda n: n % 20 > 2, run="v3", size=200)
    report = judge_report(team.session, run, "correct")
    assert (report.status, report.checks[-1].outcome) == ("withdrawn", "passed")
    assert "at another rate" in visit("olive").get("/projects/default/runs/v2/judge").text
    team.run("v4", 400)
    sampled(team, run="v4", size=100)
    assert rule_on(team, run, floor(0.5)).reason == "judge_not_checked"
    assert rule_on(team, team.run("v5", 400), floor(0.5)).decision == "PASS"


@pytest.mark.parametrize("first_id", [0, 1], ids=["same ids", "renumbered"])
@pytest.mark.parametrize(("unchanged", "reason"), [(101, "needs_people"), (100, None)])
def test_answers_that_people_did_not_pass_are_not_passed_by_the_judge(
    team, cli, unchanged, reason, first_id
):
    team.run("v0", 200)
    sampled(team, run="v0", size=150)
    team.run("v1", 200)
    sampled(team, size=8)
    run = changed(team, "v2", "v1", unchanged, first_id=first_id)
    rule = rule_on(team, run, floor(0.55))
    assert rule.reason == (reason or "interval_meets_rule")
    assert rule_on(team, changed(team, "v3", "v0", 190), floor(0.55)).decision == "PASS"
    team.policy(floor(0.55))
    cli("gate", "v2", "--record", "record.json")
    assert json.loads(Path("record.json").read_text())["result"]["decision"] == rule.decision
    assert cli("verify", "record.json").code == 0


@pytest.mark.parametrize("questions", [1, 20])
def test_repeats_that_people_did_not_pass_are_known_in_another_order(team, questions):
    def repeats(name, first):
        cases = []
        for place in range(200):
            n = (place + first) % 200
            case = CaseRecord(f"c{place}", f"Question {n % questions}", f"Answer {n}")
            case.scores["correct"] = ScoreRecord(as_judged(n), "judgy", "1")
            cases.append(case)
        return team.store(name, cases)

    team.run("v0", 200)
    sampled(team, run="v0", size=150)
    repeats("v1", first=0)
    sampled(team, size=4)
    assert rule_on(team, repeats("v2", first=20), floor(0.4)).reason == "needs_people"


def test_a_comparison_that_people_failed_is_not_passed_against_much_the_same_baseline(team, cli):
    team.run("v0", 200)
    sampled(team, run="v0", size=150)
    team.run("v1", 200)
    run = team.run("v2", 200)
    queue = team.queue("v2", baseline="v1", question="paired_verdict", sample=30)
    team.label(queue, "mia", {"baseline": "pass", "candidate": "fail"})
    assert rule_on(team, run, NO_WORSE, changed(team, "again", "v1", 199)).reason == "needs_people"
    assert rule_on(team, run, NO_WORSE, changed(team, "other", "v1", 0)).decision == "PASS"
    team.policy(NO_WORSE, "compare")
    assert cli("compare", "v2", "--baseline", "again", "--record", "record.json").code == 4
    assert cli("verify", "record.json").code == 0


def test_a_numeric_judge_asks_for_people_however_well_it_was_checked(team):
    first = team.run("v1", 100, lambda n: float(n % 5 + 1), scale=(1, 5))
    team.label(team.queue(question="score", scale=[1, 5]), "mia", lambda key: int(key[1:]) % 5 + 1)
    second = team.run("v2", 100, lambda n: float(n % 5 + 1), scale=(1, 5))
    assert rule_on(team, first, floor(2)).decision == "PASS"
    rule = rule_on(team, second, floor(2))
    assert (rule.decision, rule.reason) == ("MANUAL_REVIEW", "needs_people")
    assert (rule.next_step.action, rule.next_step.question) == ("sample", "score")
    assert "human_preference" in rule_on(team, second, NO_WORSE, first).next_step.text


def test_local_and_workspace_samples_are_numbered_in_one_sequence(team):
    run = team.run(size=400)
    sampled(team, size=4)
    sampled(team, size=100, local=True)
    rule = rule_on(team, run, floor(0.5), with_local=True)
    assert (rule.look.sample.number, rule.interval.confidence) == (2, 0.9875)
    report = judge_report(team.session, run, "correct", with_local=True)
    assert [check.attempt for check in report.checks] == [1, 2]


def test_a_laxer_projects_sample_neither_decides_a_run_nor_checks_its_judge(team):
    lax = team.project
    team.project = Project(name="strict", reviewers_per_case=2)
    team.session.add(team.project)
    team.session.commit()
    run, unlabelled = team.run(size=400), team.run("v2", size=400)
    strict, team.project = team.project, lax
    team.run(size=400)
    sampled(team)
    rule = rule_on(team, run, floor(0.5))
    assert rule.reason == rule_on(team, unlabelled, floor(0.5)).reason == "judge_not_checked"
    assert "leaves out 1 sample with fewer than the 2 reviewers" in rule.notes[0]
    team.project = strict
    team.label(sampled(team, reviewers=["mia", "max"]), "max", verdicts(as_judged))
    assert team.gate(run, floor(0.5)).decision == "PASS"
