"""How many labels a decision needs: on the command line, in the queue form, beside a rule."""

import json
import math
import re

import numpy as np
import pytest
from scipy.stats import binom

from secondread import stats
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.policy.schema import parse_policy
from secondread.app.review import queue_changes
from tests.support.sampling import (  # noqa: F401
    Simulated,
    as_judged,
    floor,
    grow,
    sampled,
    seeds,
    verdicts,
)
from tests.support.team import number_of, text_of

BY_RATE = ("plan", "--rate", 0.85, "--min", 0.75, "--cases", 2000)
BETTER = "rules: [{id: better, metric: correct, kind: superiority}]"


def planned(cli, *arguments):
    done = cli(*arguments, "--json")
    assert done.code == 0, done.err
    return json.loads(done.out)


def rule_plan(cli, *options):
    return planned(cli, "plan", "v1", *options)["rules"][0]


def test_a_plan_from_a_rate_needs_no_workspace(cli, tmp_path):
    plan = planned(cli, *BY_RATE, "--seconds", 12)
    assert (plan["expected"], plan["seconds"]) == ("PASS", plan["cases"] * 12)
    assert "kappa of 0.7" in cli(*BY_RATE).out
    assert list(tmp_path.iterdir()) == []


def test_a_uniform_plan_is_near_the_size_that_the_binomial_gives(cli):
    def power(n):
        return binom.sf(binom.isf(0.025, n, 0.75), n, 0.85)

    cases = planned(cli, *BY_RATE, "--draw", "uniform")["cases"]
    assert power(cases) == pytest.approx(0.8, abs=0.06)


def test_the_planned_guided_sample_decides_about_four_times_in_five(cli):
    cases = planned(cli, *BY_RATE)["cases"]
    assert cases < planned(cli, *BY_RATE, "--kappa", 0.2)["cases"]
    policy, random = parse_policy(floor(0.75), "policy", "release"), np.random.default_rng(1)
    # An unbiased judge with a kappa of 0.7.
    judge = {"passes_good": 0.7 + 0.3 * 0.85, "passes_bad": 0.3 * 0.85}
    suites = (Simulated(random, 0.85, **judge) for _ in range(200))
    facts = (suite.facts(samples=[suite.sample(cases)]) for suite in suites)
    passed = [read_rule(policy, policy.rules[0], one).decision == "PASS" for one in facts]
    assert np.mean(passed) == pytest.approx(0.8, abs=0.09)


@pytest.mark.parametrize(
    ("rate", "bar", "expected"),
    [(0.6, "--min", "FAIL"), (0.6, "--max", "PASS"), (1, "--min", "PASS"), (0, "--min", "FAIL")],
)
def test_a_plan_names_the_decision_to_expect(cli, rate, bar, expected):
    assert planned(cli, "plan", "--rate", rate, bar, 0.75, "--cases", 500)["expected"] == expected


def test_a_plan_says_when_no_size_would_do(cli):
    plan = planned(cli, "plan", "--rate", 0.76, "--min", 0.75, "--cases", 300)
    assert plan["cases"] is None and "no size will do" in plan["sentence"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("plan",), "Name a RUN"),
        ((*BY_RATE, "--max", 0.9), "one of --min and --max"),
        (("plan", "--rate", 85, "--min", 0.75, "--cases", 500), "--rate"),
        (("plan", "--rate", "nan", "--min", 0.75, "--cases", 500), "--rate must be a number"),
        ((*BY_RATE, "--baseline", "v0"), "--baseline needs a RUN"),
        (("plan", "v1", "--confidence", 0.9), "--confidence is for a plan with no RUN"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(cli, arguments, cause):
    done = cli(*arguments)
    assert done.code == 2 and cause in done.err


def test_before_any_label_the_plan_is_for_the_guided_draw_and_says_what_it_assumes(team, cli):
    team.run(size=400)
    team.policy(floor(0.62))
    plan = rule_plan(cli)
    by_rate = planned(cli, "plan", "--rate", 0.75, "--min", 0.62, "--cases", 400)
    assert plan["new_sample"]["cases"] == plan["next_step"]["size"] == by_rate["cases"]
    assert plan["new_sample"]["cases"] < rule_plan(cli, "--draw", "uniform")["new_sample"]["cases"]
    assert "people put the system at 75.0% and agree with the judge" in cli("plan", "v1").out


def test_labels_replace_the_assumption_and_set_the_pace(team, cli):
    team.run(size=400)
    team.policy(floor(0.64))
    team.project.reviewers_per_case = 2
    queue = team.queue(sample=24, reviewers=["mia", "max"])
    for name in ("mia", "max"):
        for label in team.label(queue, name, verdicts(as_judged)):
            label.seconds = 30
    team.session.commit()
    plan = rule_plan(cli)
    step, anew = plan["next_step"], plan["new_sample"]
    assert f"about {step['size'] / 60:.1f} hours at your reviewers' pace" in step["text"]
    assert "the 24 cases labelled so far" in anew["assumption"]
    assert (anew["confidence"], anew["seconds"]) == (0.9875, anew["cases"] * 2 * 30)


def test_a_decided_rule_needs_no_labels(team, cli):
    team.run(size=200)
    team.policy(floor(0.4))
    sampled(team)
    assert rule_plan(cli)["new_sample"] is None
    assert "needs no more labels" in cli("plan", "v1").out


def test_with_no_judge_and_no_label_the_plan_claims_nothing(team, cli):
    team.run(size=200, judge=None)
    metric = "metrics: [{id: people, type: human_rate, criterion: correct}]\n"
    team.policy(metric + floor(0.7, "people"))
    plan = rule_plan(cli)["new_sample"]
    assert (plan["cases"], plan["reason"]) == (None, "nothing says yet where the system stands")


def test_no_size_will_do_when_unanswered_cases_leave_the_rule_open(team):
    run = team.run(size=400, errors=range(120))
    assert "cases with no answer" in team.gate(run, floor(0.6)).rules[0].next_step.text


def test_errors_that_rule_out_a_pass_come_before_any_labelling(team):
    run = team.run(size=300, errors=range(90))
    team.queue(sample=20)
    step = team.gate(run, floor(0.75)).rules[0].next_step
    assert (step.action, step.text.startswith("Run the 90 cases with no answer")) == (None, True)
    assert team.gate(run, floor(0.65)).rules[0].next_step.action == "label"


def test_a_suite_too_small_to_decide_is_told_how_large_it_would_have_to_be(team):
    run = team.run(size=120)
    team.label(team.queue(sample=60), "mia", verdicts(as_judged))
    step = team.gate(run, floor(0.72)).rules[0].next_step
    needed = re.search(r"would need about ([\d,]+) cases, and has 120", step.text)[1]
    assert step.action is None
    larger = team.run("larger", size=int(needed.replace(",", "")) * 5 // 4)
    team.label(team.queue("larger", sample=60), "mia", verdicts(as_judged))
    assert team.gate(larger, floor(0.72)).rules[0].next_step.action in ("extend", "sample")


def test_a_judge_below_the_bar_is_not_planned_from(team):
    team.run(size=400)
    later = team.run("v2", size=400)
    assert "if people put the system at" in team.gate(later, floor(0.6)).rules[0].next_step.text
    team.label(team.queue(sample=60), "mia", verdicts(lambda n: not as_judged(n)))
    step = team.gate(later, floor(0.6)).rules[0].next_step
    assert (step.action, step.check_judge, " if " in step.text) == ("sample", False, False)


def test_an_earlier_look_says_why_it_is_shown_and_a_failure_says_what_to_do(team):
    run = team.run(size=1000)
    queue = team.queue(sample=100)
    team.label(queue, "mia", verdicts(as_judged))
    grow(team, queue, 2)
    team.label(queue, "mia", "pass", only=[item.case_key for item in team.items(queue)[100:110]])
    [rule] = team.gate(run, floor(0.95)).rules
    assert (rule.decision, rule.counts.observed) == ("FAIL", 100)
    assert "a look at 100 cases, and not the one at 110" in rule.notes[0]
    assert "mend the system" in rule.next_step.text


def test_no_size_will_do_when_people_cannot_tell_too_often(team):
    run = team.run(size=400)
    queue = team.queue(sample=60)
    team.label(queue, "mia", lambda key: None if number_of(key) % 2 else "pass")
    assert "people cannot tell" in team.gate(run, floor(0.7)).rules[0].next_step.text
    queue_changes.close(team.session, queue, None)
    team.session.commit()
    step = team.gate(run, floor(0.7)).rules[0].next_step
    assert step.action is None and "No size will do" in step.text


def test_a_new_sample_is_offered_where_a_further_round_costs_more_or_would_not_decide(team):
    run = team.run(size=400)
    queue = team.queue(sample=4)
    grow(team, queue, 5)
    team.label(queue, "mia", verdicts(as_judged))
    step = team.gate(run, floor(0.64)).rules[0].next_step
    assert step.action == "extend" and "A new sample of" in step.text
    step = team.gate(run, floor(0.67)).rules[0].next_step
    assert (step.action, step.question) == ("sample", "verdict")
    assert "No further round" in step.text and f"About {step.size} cases" in step.text


def test_a_judge_known_to_be_lenient_is_planned_for_at_its_corrected_rate(team):
    team.run(size=400)
    sampled(team, lambda n: as_judged(n) and n % 10 != 1, size=400)
    step = team.gate(team.run("v2", size=400), floor(0.58)).rules[0].next_step
    assert "people put the system at 65.0%" in step.text


def test_a_preference_is_planned_from_the_sign_of_a_numeric_judges_difference(team):
    baseline = team.run("v0", size=400, judge=lambda n: 3.0, scale=(1, 5))
    run = team.run(size=400, judge=lambda n: [5.0, 4.0, 3.0, 1.0][n % 4], scale=(1, 5))
    metric = "metrics: [{id: liked, type: human_preference, criterion: correct}]\n"
    step = team.gate(run, metric + BETTER.replace("correct", "liked"), baseline).rules[0].next_step
    assert step.question == "preference" and "at +0.250" in step.text


def test_a_comparison_sizes_the_judges_check_on_the_candidate(team, cli):
    team.run("v0", size=400, judge=lambda n: n % 25 != 0)
    team.run(size=400)
    team.policy(BETTER, "compare")
    step = rule_plan(cli, "--baseline", "v0")["next_step"]
    assert (step["run"], step["size"]) == ("v1", stats.judge_check_size([100, 300], 0.7).size)
    assert "secondread review v1 " in cli("compare", "v1", "--baseline", "v0").out


def advice(visitor, **form):
    form = {"run": "v1", "criterion": "correct", "question": "verdict", **form}
    return text_of(visitor.post("/projects/default/queues/new/plan", htmx=True, **form))


def test_the_queue_form_gives_the_commands_advice(team, visit, cli):
    team.run(size=400)
    olive = visit("olive")
    assert "no threshold to plan for" in advice(olive) and "To check the judge" in advice(olive)
    team.policy(floor(0.62))
    plan = rule_plan(cli)["new_sample"]
    assert plan["sentence"] in advice(olive)
    assert f"{plan['cases'] * 3} labels" in advice(olive, per_case=3)
    assert "no threshold to plan for" in advice(olive, question="score")
    assert "not a whole number" in advice(olive, per_case="x")
    assert "compared with itself" in advice(olive, question="preference", baseline="v1")


def test_the_queue_form_keeps_its_advice_from_a_blind_admin(team, visit):
    team.run(size=400)
    team.policy(floor(0.62))
    team.queue(sample=10, reviewers=["adam"])
    assert "75.0%" in advice(visit("olive"))
    assert "75.0%" not in advice(visit("adam")) and "Hidden" in advice(visit("adam"))


def test_the_forms_advice_follows_the_run_that_is_chosen(team, browse):
    team.run(size=200)
    team.run("v2", size=200, judge=lambda n: n % 10 != 0)
    team.policy(floor(0.62))
    page = browse("olive", "/projects/default/queues/new?run=v1")
    page.locator("#plan", has_text="at 75.0%").wait_for()
    page.select_option("[name=run]", "v2")
    page.locator("#plan", has_text="at 90.0%").wait_for()


def test_a_plan_leaves_out_the_cases_whose_labels_would_be_carried(team, visit, cli):
    team.policy(floor(0.65))
    team.run("v0", size=300, says="the same")
    team.run(size=400, says="the same")
    afresh = rule_plan(cli)["new_sample"]
    queue_changes.close(team.session, sampled(team, run="v0", size=300, carry=False), None)
    team.session.commit()
    # The judge is now checked, so only a human metric still waits for people.
    people = "metrics: [{id: people, type: human_rate, criterion: correct}]\n"
    team.policy(people + floor(0.65, "people"))
    plan = rule_plan(cli)["new_sample"]
    assert plan["cases"] == math.ceil(afresh["cases"] / 4)
    assert "labels are carried for 300 unchanged cases" in plan["sentence"]
    olive = visit("olive")
    assert plan["sentence"] in advice(olive, reviewers="mia")
    for form in ({"reviewers": "max"}, {"reviewers": "mia", "read_again": "on"}):
        assert afresh["sentence"] in advice(olive, **form)
    sampled(team, size=plan["cases"])
    assert cli("gate", "v1").code == 0
