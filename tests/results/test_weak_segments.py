"""The notice that a run passes as a whole, and misses in a segment."""

import pytest

from secondread.app.labels.blind_viewers import blindfold_of
from secondread.stats import rate_interval
from tests.support.segmented_runs import german_tenth, poor_in_german, recorded, rules, store
from tests.support.team import number_of, text_of


def test_a_pass_tells_of_a_segment_that_surely_misses(team, visit, cli):
    run = store(team, 1000, poor_in_german, lambda n: german_tenth(n) | {"user": n, "odd": n % 3})
    policy = rules("min: 0.8")
    team.policy(policy)
    result = team.gate(run, policy)
    [notice] = result.notices
    assert (result.exit_code, notice.where) == (0, {"language": ["de"]})
    passed = sum(map(poor_in_german, range(0, 1000, 10)))
    assert notice.upper == rate_interval(passed, 100 - passed, confidence=1 - 0.05 / 5).upper
    assert recorded(team, run, policy)["notices"]
    assert "Notice: Where language is de" in cli("gate", "v1").out
    olive = visit("olive")
    link = "/projects/default/runs/v1?criterion=correct&show=fail&field=language&value=de"
    assert link.replace("&", "&amp;") in olive.get("/projects/default/runs/v1/gate").text
    assert "Question 20" in text_of(olive.get(link))
    assert not team.gate(run, rules("min: 0.5")).notices


@pytest.mark.parametrize("light_cases", [5_000, 0])
def test_the_notice_reads_people_and_is_kept_from_a_blind_reviewer(team, monkeypatch, light_cases):
    """A large run's passes are stored, and made only if the sample hints at a weak segment."""
    monkeypatch.setattr("secondread.app.results.evidence.run_summaries.LIGHT_CASES", light_cases)
    run = store(team, 400, lambda n: True, check=False)
    queue = team.queue(sample=300)
    team.label(queue, "mia", lambda key: "pass" if number_of(key) % 10 else "fail")
    [notice] = team.gate(run, rules("min: 0.8")).notices
    assert (notice.read_from, notice.estimate) == ("people", 0)
    team.queue(sample=10, reviewers=["adam"], carry=False)
    blindfold = blindfold_of(team.session, team.accounts["adam"])
    assert not team.gate(run, rules("min: 0.8"), blindfold=blindfold).notices
