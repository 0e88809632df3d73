"""Teams that try their luck, against the code that decides releases. All labels are synthetic."""

import numpy as np

from secondread.app.results.evidence import facts as facts_module
from secondread.app.results.gate import judge_checks
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.policy.schema import parse_policy
from tests.support.sampling import Simulated, floor

POLICY = parse_policy(floor(0.75), "release.yaml", "release")


def decision(facts):
    return read_rule(POLICY, POLICY.rules[0], facts).decision


def persistent_teams_that_pass(teams):
    """Each draws four samples of four rounds on a system just below the threshold.

    Importing the run again only leads to the next sample. A team stops at its first pass, so a
    sample whose looks contradict each other is counted as one.
    """
    random, passed = np.random.default_rng(4), 0
    for _ in range(teams):
        suite = Simulated(random, 0.749, passes_good=0.8, passes_bad=0.4, size=20_000)
        samples = (suite.sample(100, rounds=4, number=number) for number in range(1, 5))
        decisions = (decision(suite.facts(samples=[sample])) for sample in samples)
        passed += any(one in ("PASS", "MANUAL_REVIEW") for one in decisions)
    return passed / teams


def test_a_team_that_extends_and_restarts_until_it_passes_seldom_does():
    assert persistent_teams_that_pass(80) <= 0.05


def test_the_same_team_would_pass_too_often_if_every_look_were_read_at_95(monkeypatch):
    monkeypatch.setattr(facts_module, "look_confidence", lambda confidence, *_: confidence)
    assert persistent_teams_that_pass(40) > 0.05


def test_a_lenient_judge_does_not_pass_a_system_that_people_put_below_the_threshold():
    random, trials = np.random.default_rng(2), 60
    trusting = POLICY.model_copy(update={"require_validated_evaluators": False})
    raw = checked = corrected = on_people = 0
    for _ in range(trials):
        labelled, unlabelled = (
            Simulated(random, 0.70, passes_good=0.99, passes_bad=0.48) for _ in range(2)
        )
        check = labelled.check(150)
        raw += read_rule(trusting, POLICY.rules[0], unlabelled.facts()).decision == "PASS"
        result = read_rule(POLICY, POLICY.rules[0], unlabelled.facts(checks=[[check]]))
        checked += result.read_from == "corrected judge"
        corrected += result.decision == "PASS"
        on_people += decision(labelled.facts(samples=[check.sample])) == "PASS"
    assert raw == trials
    assert checked > 0.7 * trials
    assert corrected == on_people == 0


def test_a_judge_that_passes_most_answers_at_random_is_seldom_validated():
    random, trials = np.random.default_rng(3), 60
    suites = (Simulated(random, 0.9, passes_good=0.95, passes_bad=0.95) for _ in range(trials))
    read = [judge_checks.check_judge(suite.check(100), POLICY) for suite in suites]
    assert sum(check.agreement.lower >= 0.7 for check in read) > trials / 2
    assert sum(check.outcome == "passed" for check in read) <= 0.05 * trials
