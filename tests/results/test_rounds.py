"""Guided draws, rounds and second samples, through real queues."""

import re
from collections import Counter
from hashlib import sha256

import pytest

from secondread import stats
from secondread.app.errors import Conflict, Refusal
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.projects import add_project
from secondread.app.queues.strata import strata_of
from secondread.app.results.planning.convergence import MOST_POINTS, convergence
from secondread.app.review import queue_changes
from secondread.app.runs.suite import Suite
from tests.support.sampling import as_judged, floor, grow, sampled, seeds, verdicts  # noqa: F401
from tests.support.team import draws_of, field_of, number_of, text_of, value_of

GATE = "/projects/default/runs/v1/gate"


def strata(queue):
    return {band.name: band.size for band in strata_of(queue.samples[0])}


def drawn(team, queue):
    return {item.case_key for item in team.items(queue)}


def rule_on(team, run, threshold):
    return team.gate(run, floor(threshold)).rules[0]


def test_a_rate_is_guided_by_default_and_shared_by_square_roots(team):
    team.run(size=110, judge=lambda n: None if 100 <= n < 104 else n >= 36, errors=range(104, 110))
    queue = team.queue(sample=32)
    assert queue.samples[0].draw == "guided"
    assert strata(queue) == {"judge fails": 36, "judge passes": 64, "not scored": 4, "no answer": 6}
    assert Counter(draw.stratum for draw in draws_of(queue)) == {0: 12, 1: 16, 2: 4}


def test_a_score_is_guided_by_three_bands(team):
    team.run(size=90, judge=lambda n: float(n % 9 + 1), scale=(1, 9))
    queue = team.queue(sample=12, question="score", scale=[1, 9])
    assert strata(queue) == {f"judge scores {low} to {low + 2}": 30 for low in (1, 4, 7)}


@pytest.mark.parametrize("question", ["preference", "paired_verdict"])
def test_a_comparison_is_guided_by_the_judges_difference(team, question):
    team.run("v0", size=60, judge=lambda n: n % 2 == 0)
    team.run(size=60, judge=lambda n: n % 3 != 0)
    assert strata(team.queue(baseline="v0", question=question, sample=12)) == {
        "judge prefers the baseline": 10,
        "judge sees no difference": 30,
        "judge prefers the candidate": 20,
    }


def test_a_draw_is_uniform_with_no_judge_or_when_asked(team):
    team.run()
    team.run("bare", judge=None)
    assert (
        team.queue("bare", sample=5).samples[0].draw
        == team.queue(sample=5, draw="uniform").samples[0].draw
        == "uniform"
    )
    with pytest.raises(Refusal, match="no judge scored"):
        team.queue("bare", sample=5, draw="guided")


def test_each_round_takes_the_next_lowest_hashes_of_each_stratum(team):
    team.run(size=100, judge=lambda n: n >= 36)
    queue = team.queue(sample=14)
    ranked = [
        sorted((f"c{n}" for n in part), key=lambda k: sha256(f"{queue.seed}:{k}".encode()).digest())
        for part in (range(36), range(36, 100))
    ]
    assert drawn(team, queue) == {*ranked[0][:6], *ranked[1][:8]}
    grow(team, queue, 3)
    assert drawn(team, queue) == {*ranked[0][:24], *ranked[1][:32]}
    assert Counter(item.round for item in team.items(queue)) == {1: 14, 2: 14, 3: 28}


def test_a_draw_does_not_depend_on_the_order_of_the_cases(team):
    cases = [
        CaseRecord(f"c{n}", "Q", "A", scores={"correct": ScoreRecord(as_judged(n))})
        for n in range(80)
    ]
    team.store("v1", cases)
    team.store("backwards", cases[::-1])
    one, other = (
        team.items(team.queue(run, sample=20, seed="same")) for run in ("v1", "backwards")
    )
    assert [item.case_key for item in one] == [item.case_key for item in other]


def test_a_guided_sample_speaks_for_the_suite_and_not_for_itself(team):
    run = team.run(size=400)
    queue = sampled(team)
    assert sum(value_of(item) for item in team.items(queue)) / 60 < 0.65
    assert rule_on(team, run, 0.5).interval.estimate == 0.75


@pytest.mark.parametrize(("reached", "confidence"), [(2, 1 - 0.05 / 3), (3, 1 - 0.05 / 9)])
def test_a_round_is_read_at_its_own_confidence_even_if_one_was_skipped(team, reached, confidence):
    run = team.run(size=400)
    queue = sampled(team, lambda n: True, size=10, draw="uniform")
    assert rule_on(team, run, 0.99).interval.confidence == 0.95
    grow(team, queue, reached)
    team.label(queue, "mia", "pass")
    rule = rule_on(team, run, 0.99)
    assert (rule.look.round, rule.interval.confidence) == (reached, pytest.approx(confidence))
    # With no fail among n cases, Clopper and Pearson's bound is the tail's n-th root.
    expected = ((1 - confidence) / 2) ** (1 / queue.item_count)
    assert rule.interval.lower == pytest.approx(expected, abs=1e-3)


def test_an_unlabelled_round_does_not_undo_what_the_first_decided(team):
    run = team.run(size=400)
    grow(team, sampled(team), 2)
    rule = rule_on(team, run, 0.5)
    assert (rule.decision, rule.look.round) == ("PASS", 1)


def test_rounds_end_with_the_suite_and_with_the_queue(team):
    team.run(size=50)
    queue = team.queue(sample=20)
    with pytest.raises(Refusal, match="not enough cases"):
        grow(team, queue, 4)
    grow(team, queue, 2)
    with pytest.raises(Conflict, match="already reached"):
        grow(team, queue, 2)
    grow(team, queue, 3)
    assert len(drawn(team, queue)) == 50
    closed = team.queue(sample=10)
    queue_changes.close(team.session, closed, None)
    with pytest.raises(Conflict, match="closed"):
        grow(team, closed, 2)


@pytest.mark.parametrize("again", ["the same run", "another name", "another project"])
def test_a_second_sample_on_the_same_answers_pays_its_share(team, again):
    run = team.run(size=400, says="this")
    sampled(team, size=10)
    if again == "another project":
        team.project = add_project(team.session, "other")
    if again != "the same run":
        run = team.run(
            "renamed", size=400, says="this", judge=lambda n: n % 5 != 0, judge_version="2"
        )
    sampled(team, run=run.name, size=80)
    rule = rule_on(team, run, 0.75)
    assert (rule.look.sample.number, rule.interval.confidence) == (2, 0.9875)


def test_other_answers_start_afresh(team):
    team.run(size=100)
    sampled(team, size=10)
    run = team.run("v2", size=100)
    sampled(team, run="v2", size=10)
    assert rule_on(team, run, 0.75).interval.confidence == 0.95


def test_a_fail_outlasts_closing_and_importing_again(team):
    team.run(size=200, says="this")
    queue_changes.close(team.session, sampled(team, lambda n: n % 4 == 1), None)
    again = team.run("again", size=200, says="this")
    team.queue("again", sample=100)
    assert team.gate(again, floor(0.75)).decision == "FAIL"


def test_looks_that_contradict_each_other_go_to_a_person(team):
    run = team.run(size=200)
    sampled(team, lambda n: False)
    sampled(team, lambda n: True)
    result = team.gate(run, floor(0.5))
    assert (result.exit_code, result.rules[0].reason) == (4, "contradicting_looks")


def test_voiding_cannot_promote_a_sample(team, visit):
    run = team.run(size=200)
    opened_first, seen_first = team.queue(sample=60), team.queue(sample=5)
    visit("mia").next_case(seen_first)
    team.label(opened_first, "mia", verdicts(as_judged))
    assert visit("olive").post(f"/queues/{seen_first.id}/void").status_code == 409
    assert rule_on(team, run, 0.75).interval.confidence == 0.9875


def test_a_sample_that_nobody_saw_costs_nothing_whether_voided_or_not(team):
    run = team.run(size=200)
    unseen = team.queue(sample=5)
    sampled(team)
    before = rule_on(team, run, 0.75).interval
    queue_changes.void(team.session, unseen, None)
    team.session.commit()
    assert rule_on(team, run, 0.75).interval == before
    assert before.confidence == 0.95


def test_label_more_extends_the_sample_in_one_click_to_a_round_that_decides(team, visit):
    run = team.run(size=400)
    team.policy(floor(0.62))
    queue = sampled(team, size=12)
    olive = visit("olive")
    page = olive.get(GATE)
    more = int(re.search(r"Label (\d+) more cases\.", text_of(page))[1])
    click = {"round": field_of(page.text, "round")}
    assert olive.post(f"/queues/{queue.id}/extend", **click).status_code == 303
    assert olive.post(f"/queues/{queue.id}/extend", **click).status_code == 409
    assert len(team.label(queue, "mia", verdicts(as_judged))) == more > 12
    assert rule_on(team, run, 0.62).decision == "PASS"


def paths_of(team, run, threshold=0.7):
    rule = rule_on(team, run, threshold)
    return rule, convergence(team.session, rule.look.sample, Suite(run), (0, 1), 0.95)


def test_the_chart_counts_unlabelled_cases_at_their_worst(team):
    run = team.run(size=200)
    queue = team.queue(sample=40, draw="uniform")
    order = [item.case_key for item in team.items(queue)][::-1][:18]
    for key in order:
        team.label(queue, "mia", verdicts(as_judged), only=[key])
    _, [path] = paths_of(team, run)
    assert [count for count, _ in path.points] == list(range(19))
    for count, interval in path.points:
        passed = sum(as_judged(number_of(key)) for key in order[:count])
        exact = stats.rate_interval(passed, count - passed, missing=40 - count)
        assert (interval.lower, interval.upper) == pytest.approx(
            (exact.lower, exact.upper), abs=1e-3
        )


def test_the_chart_ends_on_the_decisions_interval_with_each_round_at_its_confidence(team):
    run = team.run(size=600)
    queue = sampled(team)
    grow(team, queue, 3)
    team.label(queue, "mia", lambda key: None if key.endswith("77") else verdicts(as_judged)(key))
    rule, paths = paths_of(team, run, 0.75)
    assert [(path.start, path.size) for path in paths] == [(0, 60), (60, 120), (120, 240)]
    assert [path.points[0][1].confidence for path in paths] == pytest.approx(
        [0.95, 0.98333, 0.99444], abs=1e-5
    )
    assert paths[rule.look.round - 1].points[-1][1] == rule.interval
    assert sum(len(path.points) for path in paths) <= MOST_POINTS


def chart_address(page):
    return re.search(r'hx-get="([^"]*convergence[^"]*)"', page.text)[1].replace("&amp;", "&")


def test_the_page_loads_the_chart_and_a_blind_admin_gets_none(team, visit):
    team.run(size=200)
    team.policy(floor(0.7))
    queue = team.queue(sample=20, reviewers=["mia", "adam"])
    team.label(queue, "mia", "pass", only=[item.case_key for item in team.items(queue)][:10])
    address = chart_address(visit("olive").get(GATE))
    assert "<polygon" in visit("olive").get(address).text
    assert "convergence" not in visit("adam").get(GATE).text
    assert visit("adam").get(address).status_code == visit("mia").get(address).status_code == 403
    assert visit("olive").get(address.replace("enough", "other")).status_code == 404


def test_the_chart_of_a_comparison_reads_a_queue_that_had_the_runs_the_other_way(team, visit):
    team.run("v0", size=60)
    team.run(size=60)
    metric = "metrics: [{id: liked, type: human_preference, criterion: correct}]\n"
    team.policy(metric + "rules: [{id: better, metric: liked, kind: superiority}]", "compare")
    queue = team.queue("v0", baseline="v1", sample=20)
    team.label(queue, "mia", "baseline")
    query = f"baseline=v0&rule=better&queue={queue.id}"
    chart = visit("olive").get(f"/projects/default/runs/v1/convergence?{query}")
    assert "Round 1: +0.663 to +1.000 at 95%" in chart.text


def test_quotas_must_cover_a_new_round_and_what_is_still_due(team, cli):
    team.run(size=200)
    team.queue(sample=10, per_annotator_quota={"default": 25})
    assert cli("queue", "extend", 1).code == 0
    refused = cli("queue", "extend", 1)
    assert refused.code == 2 and "40 cases are due 40 labels" in refused.err


def test_the_queue_commands_count_one_case_and_one_label_in_the_singular(team, cli):
    assert cli("queue", "list").out == "There are no queues yet.\n"
    team.run(size=11)
    queue = team.queue(sample=10, draw="uniform")
    team.label(queue, "mia", "pass", only=[team.items(queue)[0].case_key])
    assert "1 label, 9 still due" in cli("queue", "list").out
    team.label(queue, "mia", "pass")
    assert "Drew 1 more case." in cli("queue", "extend", queue.id).out
