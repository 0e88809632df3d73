"""Rules on segments."""

import json

import pytest

from secondread.app.errors import Refusal
from secondread.app.files.records import CaseRecord
from secondread.app.queues.queries import queues_of
from secondread.app.queues.schedule import later_sizes
from secondread.app.results.evidence.segment_values import check_segments
from secondread.app.results.policy.schema import parse_policy
from secondread.app.results.reasons.report import ReasonQuery, reason_report
from secondread.app.results.steps.progress import keep_up
from secondread.app.review import queue_changes
from secondread.stats import rate_interval
from tests.support.segmented_runs import (
    decisions,
    german_tenth,
    poor_in_german,
    read_until_it_stops,
    recorded,
    rules,
    store,
)
from tests.support.team import field_of, number_of, text_of


def test_a_segment_is_read_on_its_own_cases(team):
    run = store(team, 1000, lambda n: None if n == 10 else poor_in_german(n))
    policy = rules("min: 0.8", "min: 0.8, where: {language: de}")
    result = team.gate(run, policy)
    assert (decisions(result), result.exit_code) == ({"r0": "PASS", "r1": "FAIL"}, 1)
    passed = sum(poor_in_german(n) for n in range(0, 1000, 10) if n != 10)
    assert result.rules[1].interval == rate_interval(passed, 99 - passed, missing=1)
    recorded(team, run, policy)


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        ("where: {language: fr}", "no case's language is fr (known: de, en)"),
        ("where: {lang: de}", "no case has a value for 'lang'"),
        ("each: lang", "no case has a value for 'lang'"),
        ("each: user", "'user' has 2,000 values"),
        ("where: {language: de, user: 1}", "no case in which language is de and user is 1"),
        ("where: {version: 1.10}", "could be 1.1 or 1.10. Put it in quotes"),
        ("where: {language: }", "give it a value"),
        ("where: {}", "where"),
    ],
)
def test_a_segment_that_cannot_be_read_exits_2(team, cli, tmp_path, ask, cause):
    def fields(n):
        return german_tenth(n) | {"user": n, "version": "1.10" if n % 2 else "1.1"}

    store(team, 2000 if "each: user" in ask else 20, lambda n: True, fields)
    (tmp_path / "policy.yaml").write_text(rules(f"min: 0.5, {ask}"))
    done = cli("gate", "v1", "--policy", str(tmp_path / "policy.yaml"))
    assert done.code == 2
    assert cause in " ".join(done.err.split())


def test_a_data_set_is_checked_for_a_rules_segments_as_its_run_would_be():
    metadata = {f"c{n}": german_tenth(n) | {"User Id": n} for n in range(200)}

    def check(ask):
        [rule] = parse_policy(rules(f"min: 0.5, {ask}"), "policy", "release").rules
        check_segments(rule, metadata)

    check("where: {language: [DE, fr]}, each: user_id")
    for ask, cause in [
        ("where: {language: fr}", "no case's language is fr"),
        ("where: {language: de, user_id: 1}", "no case in which"),
        ("each: user_id", "has 200 values"),
    ]:
        with pytest.raises(Refusal, match=cause):
            check(ask)


def test_each_pools_small_values_which_block_only_by_failing(team):
    def fields(n):
        names = ["en"] * 100 + ["other"] * 40 + [None] * 30 + ["sv"] * 4 + ["fi"] * 3
        return {"language": names[n]}

    policy = rules("min: 0.7, each: language")
    run = store(team, 177, lambda n: True, fields)
    result = team.gate(run, policy)
    assert decisions(result) == {
        "r0[en]": "PASS",
        'r0["other"]': "PASS",
        "r0[none]": "PASS",
        "r0[other]": "INSUFFICIENT_EVIDENCE",
    }
    assert (result.decision, result.exit_code) == ("PASS", 0)
    assert "r0[other], with too few cases" in result.sentence
    recorded(team, run, policy)
    assert team.gate(store(team, 177, lambda n: n < 170, fields, "v2"), policy).exit_code == 1
    # A suite that is all too small has shown nothing.
    assert team.gate(run, rules("min: 0.999, each: language")).exit_code == 3


@pytest.mark.parametrize(("verdict", "decision"), [("fail", "FAIL"), ("pass", "PASS")])
def test_a_small_pool_holds_the_gate_until_people_have_read_it(team, verdict, decision):
    run = store(team, 300, lambda n: True, lambda n: {"area": n >= 12}, check=False)
    policy = rules("min: 0.8, each: area")
    team.policy(policy)
    queue = team.queue(sample="until_decided")
    large = [item.case_key for item in team.items(queue) if number_of(item.case_key) >= 12]
    team.label(queue, "mia", "pass", only=large)
    keep_up(team.session, queue)
    result = team.gate(run, policy)
    assert (result.rules[0].decision, result.exit_code) == ("PASS", 3)
    assert result.rules[1].next_step.action == "label"
    recorded(team, run, policy)
    read_until_it_stops(team, queue, lambda n: n >= 12 or verdict == "pass")
    assert (team.gate(run, policy).decision, queue.stopped) == (decision, "decided")
    recorded(team, run, policy)


def test_a_split_does_not_hide_a_failing_pool(team):
    run = store(team, 60, lambda n: True, lambda n: {"rare": n < 5}, check=False)
    queue = team.queue(sample=60, reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", lambda key: "pass" if number_of(key) >= 5 else "fail")
    team.label(queue, "max", lambda key: "pass" if number_of(key) >= 4 else "fail")
    result = team.gate(run, rules("min: 0.8, each: rare"))
    assert decisions(result) == {"r0[false]": "PASS", "r0[other]": "MANUAL_REVIEW"}
    assert result.exit_code == 4


def test_errors_that_lost_their_metadata_are_missing_from_every_segment(team):
    run = store(team, 500, lambda n: n < 480 or None, lambda n: german_tenth(n) if n < 480 else {})
    [rule] = team.gate(run, rules("min: 0.8, where: {language: de}")).rules
    assert (rule.decision, rule.counts.missing) == ("INSUFFICIENT_EVIDENCE", 20)


def test_one_answer_without_the_field_does_not_let_such_errors_out_of_a_segment(team):
    def fields(n):
        return {} if n >= 95 else {"topic": "any"} | (german_tenth(n) if n != 1 else {})

    run = store(team, 100, lambda n: n < 95 or None, fields)
    [rule] = team.gate(run, rules("max_failures: 0, where: {language: de}")).rules
    assert (rule.decision, rule.counts.missing) == ("INSUFFICIENT_EVIDENCE", 5)


def test_a_comparison_is_read_by_segment(team):
    before = store(team, 600, lambda n: True, name="old", says=" before")
    after = store(team, 600, lambda n: n % 20 != 0)
    policy = rules("kind: non_inferiority, margin: 0.1, each: language")
    assert decisions(team.gate(after, policy, before)) == {"r0[en]": "PASS", "r0[de]": "FAIL"}
    recorded(team, after, policy, before)


def test_a_judge_that_is_checked_does_not_vouch_for_a_segment(team):
    store(team, 600, lambda n: n % 7, check=False)
    team.label(team.queue(sample=200), "mia", lambda key: "pass" if number_of(key) % 7 else "fail")
    later = store(team, 600, lambda n: n % 7, name="v2", check=False, says=" again")
    whole, german = team.gate(later, rules("min: 0.5", "min: 0.5, where: {language: de}")).rules
    assert (whole.decision, whole.read_from) == ("PASS", "corrected judge")
    assert (german.decision, german.next_step.action) == ("MANUAL_REVIEW", "sample")
    assert "also reads a sample of the whole suite" in german.next_step.text


def one_in_twenty(n):
    return {"language": "en" if n % 20 else "de"}


def mostly_good(n):
    return n % 13 != 0


@pytest.mark.databases("sqlite", "postgresql")
def test_one_reading_decides_the_whole_and_a_twentieth(team, visit):
    run = store(team, 2000, mostly_good, one_in_twenty, check=False)
    policy = rules("min: 0.8", "min: 0.75, where: {language: de}")
    team.policy(policy)
    olive = visit("olive")
    olive.post("/projects/default/runs/v1/decide", reviewers="mia")
    [queue] = team.session.scalars(queues_of(team.project)).all()
    assert read_until_it_stops(team, queue, mostly_good).stopped == "decided"
    assert queue.item_count < 200
    result = team.gate(run, policy)
    assert decisions(result) == {"r0": "PASS", "r1": "PASS"}
    assert [rule.look.sample.id for rule in result.rules] == [one.id for one in queue.samples]
    assert "where language is de" in text_of(olive.get(f"/queues/{queue.id}"))
    assert olive.get(f"/projects/default/runs/v1/convergence?rule=r1&queue={queue.id}").text
    assert olive.get("/projects/default/runs/v1/record.html").status_code == 200
    reasons = reason_report(team.session, run, ReasonQuery(field="language", value="DE"))
    assert reasons.failing.upper == pytest.approx(1 - result.rules[1].interval.lower, abs=0.05)
    assert reasons.read >= result.rules[1].counts.observed
    queue_changes.close(team.session, queue, None)
    assert all(sample["seed"] for sample in recorded(team, run, policy)["samples"])

    # The same answers under other metadata: the German draw says nothing of these cases.
    relabelled = store(team, 2000, mostly_good, lambda n: one_in_twenty(n + 1), "v2", check=False)
    whole, german = team.gate(relabelled, policy).rules
    assert (whole.decision, german.decision) == ("PASS", "INSUFFICIENT_EVIDENCE")
    assert german.look.sample.id == queue.samples[0].id
    assert german.next_step.action == "sample"
    recorded(team, relabelled, policy)

    # A second queue carries the labels into the segment, and so reads few cases of it.
    again = team.queue(sample="until_decided")
    carried = [band["size"] for band in again.samples[1].strata if band["kind"] == "carried"]
    assert carried == [sum(number_of(item.case_key) % 20 == 0 for item in team.items(queue))]


def test_a_segment_of_a_comparison_has_its_own_ties(team):
    before = store(team, 600, lambda n: True, name="old", check=False)
    cases = [
        CaseRecord(
            f"c{n}", f"Question {n}", f"Answer {n}{'' if n % 20 else '?'}", metadata=german_tenth(n)
        )
        for n in range(600)
    ]
    after = team.store("v1", cases)
    policy = (
        "metrics: [{id: gain, type: human_difference, criterion: correct}]\n"
        "rules: [{id: r, metric: gain, kind: non_inferiority, margin: 0.1, each: language}]"
    )
    queue = team.queue(
        baseline="old", question="paired_verdict", sample="until_decided", policy=policy
    )
    while not queue.stopped:
        assert team.label(queue, "mia", {"baseline": "pass", "candidate": "fail"})
        keep_up(team.session, queue)
    english, german = team.gate(after, policy, before).rules
    assert (english.decision, english.counts.tied) == ("PASS", 540)
    assert (german.decision, german.counts.tied, queue.stopped) == ("FAIL", 30, "decided")
    queue_changes.close(team.session, queue, None)
    recorded(team, after, policy, before)
    # The other way round, and for a segment that nobody named.
    other = policy.replace("each: language", "where: {language: [de, en]}")
    assert team.gate(before, other, after).rules[0].interval.estimate == pytest.approx(0.05)
    recorded(team, before, other, after)


def test_the_usual_budget_grows_with_the_segments_and_a_given_one_does_not(team, visit):
    store(team, 600, lambda n: True, lambda n: {"area": n % 15}, check=False)
    team.policy(rules("min: 0.7, each: area"))
    with pytest.raises(Refusal, match="the first step alone"):
        team.queue(sample="until_decided", budget=350)
    olive = visit("olive")
    address = "/projects/default/queues/new"
    form = {"run": "v1", "criterion": "correct", "reviewers": "mia", "sizing": "until_decided"}
    assert "for 600 cases" in text_of(olive.post(f"{address}/cost", htmx=True, **form))
    opened = olive.post(address, budget=field_of(olive.get(address).text, "budget"), **form)
    assert opened.status_code == 303, text_of(opened)
    assert team.session.scalar(queues_of(team.project)).budget == 1600


def test_the_terminal_reads_until_a_segment_is_decided(team, cli):
    store(team, 400, lambda n: True, one_in_twenty, check=False)
    team.policy(rules("min: 0.6, where: {language: de}"))
    read = cli("review", "v1", "--criterion", "correct", "--by", "ana", stdin="p\n" * 60)
    assert read.code == 0, read.err
    done = cli("gate", "v1", "--format", "markdown")
    assert done.code == 0
    assert "These are the cases where language is de." in done.out


def test_any_sample_is_read_through_its_strata_within_a_segment(team):
    run = store(team, 400, lambda n: n % 3, lambda n: {"half": n % 2}, check=False)
    queue = team.queue(sample=120)
    team.label(queue, "mia", lambda key: "pass" if number_of(key) % 2 else "fail")
    policy = rules("min: 0.6, each: half")
    result = team.gate(run, policy)
    assert decisions(result) == {"r0[0]": "FAIL", "r0[1]": "PASS"}
    assert [band.size for band in result.rules[0].look.sample.strata] == [67, 133]
    assert sum(rule.counts.observed for rule in result.rules) == 120
    recorded(team, run, policy)


def test_groups_pick_within_the_segment(team):
    """Each question is asked in four languages, so the whole suite's pick is seldom German."""

    def fields(n):
        return {"language": ["de", "en", "fr", "it"][n % 4]}

    run = store(team, 400, lambda n: True, fields, check=False, group=lambda n: f"q{n // 4}")
    policy = rules("min: 0.8, where: {language: de}")
    team.label(team.queue(sample=100), "mia", "pass")
    [rule] = team.gate(run, policy).rules
    assert rule.decision == "INSUFFICIENT_EVIDENCE"
    assert "picked a case outside the segment" in " ".join(rule.notes)
    recorded(team, run, policy)
    queue = team.queue(sample="until_decided", policy=policy)
    read_until_it_stops(team, queue, lambda n: True)
    [rule] = team.gate(run, policy).rules
    assert (rule.decision, rule.counts.groups) == ("PASS", 100)
    queue_changes.close(team.session, queue, None)
    recorded(team, run, policy)


def test_a_segment_that_is_all_drawn_gives_away_no_seed_while_the_whole_can_grow(team):
    run = store(team, 200, mostly_good, one_in_twenty, check=False)
    policy = rules("min: 0.8", "max_failures: 3, where: {language: de}")
    team.policy(policy)
    queue = team.queue(sample="until_decided")
    whole, german = queue.samples
    assert later_sizes(whole) and not later_sizes(german)
    assert queue.seed not in json.dumps(recorded(team, run, policy))
    queue_changes.close(team.session, queue, None)
    assert [one["seed"] for one in recorded(team, run, policy)["samples"]] == [queue.seed] * 2
