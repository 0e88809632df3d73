"""Cases that share a group count once, in every interval."""

import json
from collections import Counter

import pytest

from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.queues.strata import strata_of
from secondread.app.results.compare.findings import contrasts
from secondread.app.results.judges.report import judge_report
from secondread.app.results.planning.new_sample import plan_rules
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records.create import make_record
from secondread.app.results.records.schema import digest_of
from secondread.app.results.records.verify import verify
from secondread.app.review.rounds import extend
from secondread.app.runs.suite import Suite
from secondread.stats import rate_interval
from tests.support.simulations import groups as simulation
from tests.support.team import text_of

BY_SCORES = "rules: [{id: good, metric: correct, min: 0.75}]"
BY_PEOPLE = """
metrics: [{id: people, type: human_rate, criterion: correct}]
rules: [{id: good, metric: people, min: 0.75}]
"""
BETTER = "rules: [{id: better, metric: correct, kind: superiority}]"


def group_of(key):
    return int(key.split("-")[0])


def repeats(team, name, sizes, score, errors=lambda group, turn: False, **scored_by):
    """Question `group` is asked `sizes[group]` times. `score(group)` scores each answer."""
    scored_by = scored_by or {"deterministic": True}
    cases = [
        CaseRecord(f"{group}-{turn}", f"Q{group}", error="HTTP 500")
        if errors(group, turn)
        else CaseRecord(
            f"{group}-{turn}",
            f"Q{group}",
            f"Answer of {name}",
            scores={"correct": ScoreRecord(score(group), **scored_by)} if score else {},
        )
        for group, size in enumerate(sizes)
        for turn in range(size)
    ]
    return team.store(name, cases)


def says(passes):
    return lambda key: "pass" if passes(group_of(key)) else "fail"


def test_twenty_questions_asked_fifty_times_are_twenty_cases(team, visit):
    run = repeats(team, "v1", [50] * 20, lambda group: group < 16)
    [rule] = team.gate(run, BY_SCORES).as_json()["rules"]
    assert rule["decision"] == "INSUFFICIENT_EVIDENCE"
    assert (rule["lower"], rule["upper"]) == pytest.approx((0.563, 0.943), abs=0.001)
    counts = {"total": 1000, "eligible": 1000, "observed": 1000, "missing": 0, "groups": 20}
    assert rule["counts"] == counts
    team.policy(BY_SCORES)
    page = text_of(visit("olive").get("/projects/default/runs/v1/gate"))
    assert "The 1,000 cases form 20 groups, by repeated input" in page


def test_a_groups_missing_cases_count_at_their_worst_in_its_mean(team):
    run = repeats(team, "v1", [2] * 200, lambda _: True, errors=lambda _, turn: turn == 1)
    [rule] = team.gate(run, BY_SCORES).rules
    assert rule.decision == "INSUFFICIENT_EVIDENCE"
    assert (rule.interval.estimate, rule.interval.upper) == (1, 1)
    assert 0.48 < rule.interval.lower < 0.5
    assert (rule.counts.missing, rule.look.missing_fraction) == (200, 0.5)


def test_errors_in_one_long_group_count_as_their_share_of_the_cases(team):
    run = repeats(team, "v1", [100] + [1] * 100, lambda _: True, errors=lambda group, _: not group)
    policy = "rules: [{id: good, metric: correct, min: 0.75, max_missing_fraction: 0.05}]"
    assert team.gate(run, policy).rules[0].reason == "too_much_missing"


def test_errors_in_one_long_group_hold_a_pass_back(team):
    run = repeats(team, "v1", [100] + [1] * 100, lambda _: True, errors=lambda group, _: not group)
    team.label(team.queue(sample=60), "mia", "pass")
    for policy in (BY_SCORES, BY_PEOPLE):
        [rule] = team.gate(run, policy).rules
        assert rule.reason == "long_groups_differ"
        assert "with missing ones at their worst, gives 51.0%" in rule.sentence


def test_a_checked_judge_counts_the_groups_of_another_run_once(team):
    def judged(name, sizes, score):
        run = repeats(team, name, sizes, score, judge="judgy", judge_version="1")
        return team.gate(run, BY_SCORES).rules[0]

    judged("v1", [2] * 300, lambda group: group % 4 > 0)
    team.label(team.queue(sample=200), "mia", says(lambda group: group % 4 > 0))
    many = judged("many", [1] * 1000, lambda group: group % 10 > 0)
    assert (many.decision, many.read_from) == ("PASS", "corrected judge")
    few = judged("few", [50] * 20, lambda group: group % 10 > 0)
    assert (few.decision, few.read_from) == ("INSUFFICIENT_EVIDENCE", "corrected judge")
    uneven = judged("uneven", [300] + [1] * 300, lambda group: group > 0)
    assert uneven.reason == "long_groups_differ"


def test_a_few_long_groups_cannot_hide_their_failures(team):
    sizes = [100] * 3 + [1] * 100
    [rule] = team.gate(repeats(team, "v1", sizes, lambda group: group >= 3), BY_SCORES).rules
    assert (rule.decision, rule.reason) == ("MANUAL_REVIEW", "long_groups_differ")
    assert "97.1%" in rule.sentence
    assert "25.0%" in rule.sentence
    assert "longest groups" in rule.next_step.text
    mended = repeats(team, "v2", sizes, lambda group: group < 100)
    assert team.gate(mended, BY_SCORES).decision == "PASS"


def test_a_labelled_case_stands_for_its_whole_group_in_the_estimate_over_cases(team):
    run = repeats(team, "v1", [100] + [1] * 60, None)
    team.label(team.queue(sample=61), "mia", says(lambda group: group > 0))
    [rule] = team.gate(run, BY_PEOPLE).rules
    assert rule.reason == "long_groups_differ"
    assert "37.5%" in rule.sentence


def test_the_scores_show_a_long_group_that_the_sample_missed(team):
    run = repeats(team, "v1", [400] + [1] * 400, lambda group: group > 0, judge="judgy")
    queue = team.queue(sample=40, draw="uniform")
    team.label(queue, "mia", "pass")
    assert 0 not in [group_of(item.case_key) for item in team.items(queue)]
    assert team.gate(run, BY_PEOPLE).rules[0].reason == "long_groups_differ"


def test_a_sample_and_its_rounds_take_one_case_of_each_group(team):
    run = repeats(team, "v1", [50] * 20, None)
    queue = team.queue(sample=10)
    extend(team.session, queue, 2, None)
    team.label(queue, "mia", says(lambda group: group < 16))
    assert sorted(group_of(item.case_key) for item in team.items(queue)) == list(range(20))
    [rule] = team.gate(run, BY_PEOPLE).rules
    assert rule.decision == "INSUFFICIENT_EVIDENCE"
    assert (rule.counts.total, rule.counts.groups) == (1000, 20)
    assert team.queue(sample=500).item_count == 20


def test_the_pick_does_not_pass_over_a_case_with_no_answer(team):
    repeats(team, "v1", [2] * 200, None, errors=lambda _, turn: turn == 1)
    sizes = {band.name: band.size for band in strata_of(team.queue(sample=10).samples[0])}
    assert sum(sizes.values()) == 200
    assert 70 < sizes["no answer"] < 130


def test_a_sample_drawn_by_case_does_not_count_for_the_same_cases_in_groups(team):
    cases = [CaseRecord(f"{n % 5}-{n}", f"Q{n}", "A", metadata={"chat": n % 5}) for n in range(60)]
    team.store("v1", cases)
    team.label(team.queue(sample=60), "mia", "pass")
    for case in cases:
        case.group = str(case.metadata["chat"])
    assert team.gate(team.store("grouped", cases), BY_PEOPLE).rules[0].reason == "nothing_observed"


def test_a_comparison_counts_groups_whichever_run_has_them(team):
    grouped = repeats(team, "v1", [50] * 20, lambda group: group < 16)
    alone = [
        CaseRecord(f"{g}-{n}", f"Q{g}", "B", group=f"{g}-{n}") for g in range(20) for n in range(50)
    ]
    for case in alone:
        case.scores = {"correct": ScoreRecord(group_of(case.id) < 18, deterministic=True)}
    better = team.store("v2", alone)
    assert better.group_count is None
    [rule] = team.gate(better, BETTER, grouped).rules
    assert (rule.decision, rule.counts.groups) == ("INSUFFICIENT_EVIDENCE", 20)
    [contrast] = contrasts(team.session, Suite(better, grouped), 0.95)
    assert contrast.judge.interval == rule.interval
    queue = team.queue("v2", baseline="v1", question="preference", sample=100)
    assert queue.item_count == 20


def test_a_judge_is_checked_on_groups(team):
    run = repeats(team, "v1", [40] * 8, lambda group: group < 6, judge="judgy", judge_version="1")
    team.label(team.queue(sample=200), "mia", says(lambda group: group < 6))
    report = judge_report(team.session, run, "correct")
    assert (report.status, report.check.labelled) == ("not_checked", 8)
    assert report.check.agreement.lower <= rate_interval(8, 0).lower


def test_the_planner_asks_for_no_more_cases_than_there_are_groups(team):
    def planned(name, sizes):
        run = repeats(team, name, sizes, lambda group: group % 10 > 0, judge="judgy")
        policy = PolicyText(BY_PEOPLE, "release.yaml")
        [plan] = plan_rules(team.session, policy, Suite(run), with_local=False, guided=True)
        return plan.new_sample.cases

    assert planned("few", [50] * 20) is None
    assert planned("many", [2] * 300) == planned("lone", [1] * 300)


def test_a_record_replays_the_pick_and_the_decision(team):
    run = repeats(team, "v1", [3, 1, 9] * 10, lambda group: group % 5 > 0, judge="judgy")
    team.label(team.queue(sample=30), "mia", says(lambda group: group > 1))
    policy = PolicyText(BY_PEOPLE, "release.yaml")
    record = json.loads(json.dumps(make_record(team.session, policy, run).as_json()))
    assert record["result"] == team.gate(run, BY_PEOPLE).as_json()
    assert verify(record, "record.json").problems == []

    [sample] = record["samples"]
    assert Counter(map(len, sample["groups"])) == {3: 10, 1: 10, 9: 10}
    first, second, *rest = sorted(sample["groups"], key=len)
    sample["groups"] = [first + second, *rest]
    record["digest"] = digest_of(record)
    assert "one case of each group" in " ".join(verify(record, "record.json").problems)


@pytest.mark.parametrize("design", simulation.DESIGNS)
def test_grouped_suites_keep_their_coverage(team, design):
    missed = simulation.miss_rates(team.session, team.project, design, trials=10)
    assert missed.keys() == {"scores", "samples"}
    assert max(missed.values()) <= 0.1


def test_the_simulation_shows_what_counting_each_case_would_miss(team):
    missed = simulation.miss_rates(team.session, team.project, "repeated inputs", 10, "none")
    assert missed["scores"] > 0.1
