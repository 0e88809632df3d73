import json
import re

import pytest

from secondread import stats
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.labels.record import Entry, record
from secondread.app.review import queue_changes
from tests.support.team import number_of, text_of

PAGE = "/projects/default/runs/v2/compare?baseline=v1"
HUMAN_METRICS = """
metrics:
  - {id: gain, type: human_difference, criterion: correct}
  - {id: liked, type: human_preference, criterion: correct}
"""


def policy(metric="correct", ask="kind: superiority", trusting=False):
    trust = "require_validated_evaluators: false" if trusting else ""
    return f"{HUMAN_METRICS}{trust}\nrules: [{{id: rule, metric: {metric}, {ask}}}]\n"


def word(passes):
    return "pass" if passes else "fail"


def both(baseline, candidate):
    """A paired verdict for each case, from what each run's answer n deserves."""
    return lambda key: {
        "baseline": word(baseline(number_of(key))),
        "candidate": word(candidate(number_of(key))),
    }


def half(n):
    return n % 2 == 0


def most(n):
    return n % 4 != 1


def pair(team, size=100, baseline=half, candidate=most, **scored_by):
    before = team.run("v1", size, baseline, **scored_by)
    return team.run("v2", size, candidate, **scored_by), before


def rule_on(team, runs, text):
    return team.gate(runs[0], text, runs[1]).rules[0]


def paired_queue(team, run="v2", baseline="v1", question="paired_verdict", **settings):
    return team.queue(run, baseline=baseline, question=question, **settings)


def check_judge(team, run, truth):
    team.label(team.queue(run), "mia", lambda key: word(truth(number_of(key))))


def cases_under(page, heading):
    section = page.text.split(f'id="{heading}"')[1].split('id="disputes"')[0]
    return re.findall(r"<small>(c\d+)</small>", section)


@pytest.mark.parametrize(
    ("better", "worse", "ask", "decision"),
    [
        (40, 5, "kind: superiority", "PASS"),
        (30, 16, "kind: superiority", "INSUFFICIENT_EVIDENCE"),
        (5, 40, "kind: superiority", "FAIL"),
        (30, 16, "kind: non_inferiority, margin: 0.03", "PASS"),
        (16, 30, "kind: non_inferiority, margin: 0.03", "INSUFFICIENT_EVIDENCE"),
        (5, 40, "kind: non_inferiority, margin: 0.03", "FAIL"),
        (30, 16, "kind: equivalence, margin: 0.10", "PASS"),
        (30, 16, "kind: equivalence, margin: 0.05", "INSUFFICIENT_EVIDENCE"),
        (40, 5, "kind: equivalence, margin: 0.05", "FAIL"),
        (5, 40, "kind: equivalence, margin: 0.05", "FAIL"),
    ],
)
def test_a_comparison_rule_is_decided_on_the_interval(team, better, worse, ask, decision):
    runs = pair(team, 300, lambda n: n >= better, lambda n: n < 300 - worse, deterministic=True)
    rule = rule_on(team, runs, policy(ask=ask))
    assert rule.decision == decision
    assert rule.interval.estimate == pytest.approx((better - worse) / 300)
    if (better, worse) == (30, 16):
        bounds = (rule.interval.lower, rule.interval.upper)
        assert bounds == pytest.approx((-0.0008, 0.0948), abs=0.002)


def test_a_comparison_on_a_judges_scores_needs_a_checked_judge(team, visit):
    runs = pair(team)
    rule = rule_on(team, runs, policy())
    assert (rule.decision, rule.reason) == ("MANUAL_REVIEW", "judge_not_checked")
    assert rule.next_step.question == "verdict"
    assert rule_on(team, runs, policy(trusting=True)).decision == "PASS"
    team.run("v0", 100, half)
    check_judge(team, "v0", half)
    assert rule_on(team, runs, policy()).decision == "PASS"


def test_runs_that_two_judges_scored_are_compared_by_people(team):
    runs = team.run("v2", 100, most, judge_version="2"), team.run("v1", 100, half)
    check_judge(team, "v2", most)
    check_judge(team, "v1", half)
    rule = rule_on(team, runs, policy())
    assert (rule.reason, rule.next_step.question) == ("needs_people", "paired_verdict")
    team.label(paired_queue(team), "mia", both(half, most))
    assert rule_on(team, runs, policy()).decision == "PASS"


def test_an_unversioned_judges_check_covers_only_comparisons_with_that_run(team):
    v2, v1 = pair(team, judge_version=None)
    v3 = team.run("v3", 100, most, judge_version=None)
    check_judge(team, "v1", half)
    assert rule_on(team, (v2, v1), policy()).decision == "PASS"
    assert rule_on(team, (v1, v2), policy()).decision == "FAIL"
    assert rule_on(team, (v3, v2), policy()).reason == "judge_not_checked"


@pytest.mark.parametrize(("passes_on", "fails_on"), [("v1", "v2"), ("v2", "v1")])
def test_a_later_failed_check_on_either_run_withdraws_an_unversioned_judge(
    team, passes_on, fails_on
):
    runs, judge = pair(team, judge_version=None), {"v1": half, "v2": most}
    check_judge(team, passes_on, judge[passes_on])
    check_judge(team, fails_on, lambda n: not judge[fails_on](n))
    assert rule_on(team, runs, policy()).reason == "judge_not_checked"


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(("truth", "decision"), [(most, "PASS"), (half, "MANUAL_REVIEW")])
def test_the_bias_bar_needs_paired_verdicts_that_bear_the_judge_out(team, swapped, truth, decision):
    runs = pair(team, 200)
    barred = policy(ask="kind: superiority, judge_bias_bar: 0.15", trusting=True)
    rule = rule_on(team, runs, barred)
    assert (rule.decision, rule.reason) == ("MANUAL_REVIEW", "judge_bias_not_bounded")
    assert rule.next_step.question == "paired_verdict"
    order = slice(None, None, -1 if swapped else 1)
    queue = paired_queue(team, *["v2", "v1"][order], sample=120)
    team.label(queue, "mia", both(*[half, truth][order]))
    rule = rule_on(team, runs, barred)
    assert rule.decision == decision
    assert rule.judge_bias.estimate == pytest.approx(0 if truth is most else 0.25)


@pytest.mark.parametrize("draw", ["uniform", "guided"])
def test_a_sample_counts_for_the_same_two_runs_either_way_round(team, draw):
    v2, v1 = pair(team)
    team.label(paired_queue(team, draw=draw), "mia", both(half, most))
    liked = paired_queue(team, question="preference", draw=draw)
    team.label(liked, "mia", lambda key: "candidate" if number_of(key) < 40 else "tie")
    for metric, mean in (("gain", 0.25), ("liked", 0.4)):
        forward, backward = (rule_on(team, runs, policy(metric)) for runs in ((v2, v1), (v1, v2)))
        assert (forward.decision, backward.decision) == ("PASS", "FAIL")
        assert forward.interval.estimate == pytest.approx(mean)
        assert backward.interval.upper == pytest.approx(-forward.interval.lower, abs=0.006)
    paired_queue(team, "v1", "v2", reviewers=["max"])
    assert rule_on(team, (v1, v2), policy("gain")).look.sample.number == 1


def test_a_case_that_one_run_lacks_is_missing_and_never_drawn(team, visit):
    v1 = team.run("v1", 50, half, deterministic=True)
    v2 = team.run("v2", 40, most, errors=[0], deterministic=True)
    queue = paired_queue(team, draw="uniform")
    assert {item.case_key for item in team.items(queue)} == {f"c{n}" for n in range(1, 40)}
    team.label(queue, "mia", both(half, most))
    expected = stats.mean_interval([1] * 10 + [0] * 29, bounds=(-1, 1), missing=11)
    for metric in ("correct", "gain"):
        rule = rule_on(team, (v2, v1), policy(metric))
        assert (rule.counts.total, rule.counts.observed, rule.counts.missing) == (50, 39, 11)
        assert expected.lower - 0.05 < rule.interval.lower <= expected.lower
    assert "10 cases are in only one of the runs" in text_of(visit("olive").get(PAGE))
    named = visit("olive").post(
        "/projects/default/queues/new",
        **{"kind": "flagged", "run": "v1", "baseline": "v2", "question": "preference"},
        **{"criterion": "correct", "pick": "cases", "cases": "c45", "reviewers": "mia"},
    )
    assert named.status_code == 422 and "no answer to label for c45" in named.text


def test_the_page_the_endpoint_and_the_command_give_one_decision(team, visit, cli):
    pair(team)
    team.label(paired_queue(team, sample=60), "mia", both(half, most))
    team.policy(policy("gain"), "compare")
    command = cli("compare", "v2", "--baseline", "v1", "--json")
    served = visit("olive").get(f"/api/v1{PAGE}").json
    assert json.loads(command.out) == served
    assert (command.code, served["decision"], served["baseline"]) == (0, "PASS", "v1")
    assert served["rules"][0]["sentence"] in text_of(visit("olive").get(PAGE))
    assert cli("compare", "v1", "--baseline", "v2").code == 1
    assert visit("mia").get(PAGE).status_code == 403


@pytest.mark.parametrize(
    ("cases", "status", "cause", "code"),
    [
        ([("c0", "Question 0"), ("c1", "Another")], "COMPLETE", "different inputs, such as c1", 2),
        ([("x", "Question 0")], "COMPLETE", "no case id in common", 2),
        ([("c0", "Question 0")], "PARTIAL", "is PARTIAL", 5),
    ],
)
def test_runs_that_cannot_be_compared_are_not_shown_as_a_failure(
    team, visit, cli, cases, status, cause, code
):
    team.run("v1")
    team.store("v2", [CaseRecord(*case, "An answer") for case in cases], status)
    team.policy(policy("gain"), "compare")
    page = visit("olive").get(PAGE)
    assert page.status_code == 200 and cause in text_of(page)
    assert not re.search(r'FAIL|class="[^"]*\b(bad|problems)\b', page.text)
    command = cli("compare", "v2", "--baseline", "v1")
    assert command.code == code and cause in " ".join((command.out + command.err).split())


def test_the_compare_tab_offers_the_run_before_as_baseline(team, visit):
    team.run("v0")
    olive = visit("olive")
    assert "no other run" in olive.get("/projects/default/runs/v0/compare").text
    pair(team, 4)
    assert "/runs/v2/compare" in olive.get("/projects/default/runs/v2").text
    assert '<option value="v1" selected>' in olive.get("/projects/default/runs/v2/compare").text
    assert "compared with itself" in olive.get(PAGE.replace("=v1", "=v2")).text
    assert olive.get(PAGE + "0").status_code == olive.get(PAGE + "&criterion=x").status_code == 404
    queue = paired_queue(team)
    for path in ("", "/resolve"):
        assert f'href="{PAGE}">See the decision' in olive.get(f"/queues/{queue.id}{path}").text


@pytest.mark.parametrize("swapped", [False, True])
def test_the_page_sets_people_beside_the_judge_and_lists_the_cases(team, visit, swapped):
    pair(team, 8)
    order = slice(None, None, -1 if swapped else 1)
    queue = paired_queue(team, *["v2", "v1"][order], draw="uniform")
    said = both(*[half, lambda n: n in (2, 3, 4, 6)][order])
    entries = [
        Entry(
            team.reviewer(queue, "mia"),
            item.id,
            {"correct": said(item.case_key)},
            f"<b>On {item.case_key}",
        )
        for item in team.items(queue)
    ]
    labels = {one.item.case_key: one for one in _recorded(team, queue, entries)}
    page = visit("olive").get(PAGE)
    words = text_of(page)
    assert "saved as the project's comparison policy" in words
    assert "The judge passes 2 answers more of the candidate: 6 against 4" in words
    assert "People pass as many answers of the candidate, over 8 cases" in words
    assert cases_under(page, "versions") == ["c0", "c3", "c7"]
    assert cases_under(page, "disputes") == ["c0", "c7"]
    assert "3 cases where the versions differ , and 2 where the judge and people do" in words
    first = "candidate" if labels["c0"].candidate_first != swapped else "baseline"
    assert "Answer 0 of v1 pass by judgy 1: Reason 0 Candidate Answer 0 of v2" in words
    assert f"mia <b>On c0 (A was the {first}) pass fail" in words


def _recorded(team, queue, entries):
    labels = record(team.session, queue, entries)
    team.session.commit()
    return labels


def test_verdicts_on_one_run_show_where_the_judge_errs_and_local_ones_do_not(team, visit):
    pair(team, 8)
    check_judge(team, "v1", lambda n: half(n) or n == 5)
    team.label(team.queue("v2", local=True), "mia", "fail")
    page = visit("olive").get(PAGE)
    assert cases_under(page, "disputes") == ["c5"]
    assert "On v1 alone, people's labels give 62.5%" in text_of(page)
    assert "On v2 alone" not in text_of(page)


def test_each_list_is_paged_on_its_own(team, visit):
    pair(team, 60)
    team.label(paired_queue(team, question="preference"), "mia", "baseline")
    page = visit("olive").get(PAGE + "&page=2")
    assert cases_under(page, "versions") == [f"c{n}" for n in range(10, 20)]
    assert cases_under(page, "disputes") == [f"c{n}" for n in range(10)]
    assert "page=2&amp;judge_page=2#disputes" in page.text
    assert "People prefer the baseline by a net 60 , over 60 cases" in text_of(page)


def test_numeric_scores_and_runs_with_no_scores_are_compared_too(team, visit):
    for name, gain in (("v1", 0), ("v2", 1)):
        scores = {
            "stars": ScoreRecord(3.0 + gain, scale=(1, 5)),
            "length": ScoreRecord(7.0 - gain, deterministic=True),
            "mixed": ScoreRecord(True if gain else 2.0),
        }
        team.store(name, [CaseRecord("c0", "Q", name, scores=scores)])
    words = text_of(visit("olive").get(PAGE))
    assert "The judge scores the candidate 4.00 on average , against the baseline's 3.00" in words
    assert "The check scores the candidate 6.00" in words and "no declared scale" in words
    assert words.count("No case has a score in both runs, on one scale") == 1
    assert cases_under(visit("olive").get(PAGE + "&criterion=mixed"), "versions") == []
    for name in ("x", "y"):
        team.store(name, [CaseRecord("c0", "Q", "Same"), CaseRecord("c1", "Q", name)])
    page = visit("olive").get("/projects/default/runs/y/compare?baseline=x")
    assert cases_under(page, "versions") == ["c1"]


@pytest.mark.parametrize("blind_on", [{"run": "v1"}, {"run": "v2", "baseline": "v1"}])
def test_a_blind_admin_is_shown_no_answer_verdict_or_figure(team, visit, blind_on):
    pair(team, 8)
    team.policy(policy(trusting=True), "compare")
    queue = team.queue(**blind_on, reviewers=["adam"], sample=3)
    words = text_of(visit("adam").get(PAGE))
    assert "which is blind" in words
    assert not re.search(r"Answer \d|Reason|judge passes|\d points", words)
    queue_changes.close(team.session, queue, None)
    team.session.commit()
    assert "Answer 3 of v2" in text_of(visit("adam").get(PAGE))


def test_an_answer_drawn_blind_from_a_third_run_hides_the_comparison_too(team, visit):
    pair(team, 8)
    team.run("part", 4, says="of v1")
    team.queue("part", reviewers=["adam"])
    assert cases_under(visit("olive").get(PAGE), "versions") == ["c3", "c7"]
    words = text_of(visit("adam").get(PAGE))
    assert "which is blind" in words and "Answer 3" not in words
