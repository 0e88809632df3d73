import re

import pytest

from secondread.app.errors import Refusal
from tests.support.team import text_of, value_of

POLICY = """
metrics: [{id: people, type: human_rate, criterion: correct}]
rules: [{id: judged, metric: correct, min: 0.3}, {id: checked, metric: people, min: 0.3}]
"""
CASES = "/projects/default/runs/v1/cases"


@pytest.fixture
def run(team):
    """The judge fails c0, c4 and c8, and cannot score c5. c9 has no answer."""
    return team.run(size=10, judge=lambda n: None if n == 5 else n % 4 != 0, errors=[9])


def keys_of(team, queue):
    return [item.case_key for item in team.items(queue)]


def test_it_holds_what_the_judge_failed_or_could_not_score_or_what_is_picked(team, run):
    assert keys_of(team, team.queue(kind="flagged")) == ["c0", "c4", "c5", "c8"]
    assert keys_of(team, team.queue(kind="flagged", cases=["c2", "c1"])) == ["c1", "c2"]
    odd_passes = {"show": "pass", "field": "domain", "value": "b"}
    assert keys_of(team, team.queue(kind="flagged", filter=odd_passes)) == ["c1", "c3", "c7"]
    with pytest.raises(Refusal, match="nothing is flagged"):
        team.queue(kind="flagged", criterion="polite")


def test_the_judges_verdict_and_reason_are_shown_only_in_a_flagged_queue(team, run, visit):
    flagged, blind = team.queue(kind="flagged"), team.queue(reviewers=["max"])
    assert "fail by judgy 1: Reason 0" in text_of(visit("mia").get(f"/queues/{flagged.id}/review"))
    assert not re.search("judgy|Reason", visit("max").get(f"/queues/{blind.id}/review").text)


def test_reviewers_come_and_go_and_their_labels_stay(team, run, visit):
    queue, olive = team.queue(kind="flagged"), visit("olive")
    review = f"/queues/{queue.id}/review"
    assert visit("mia").label(queue, "pass") == "c0"
    assert visit("mia").next_case(queue)[1] == "c4"
    assert visit("max").get(review).status_code == 403
    olive.post(f"/queues/{queue.id}/reviewers", name="max")
    olive.post(f"/queues/{queue.id}/reviewers/{team.reviewer(queue, 'mia').id}/remove")
    assert visit("mia").get(review).status_code == 403
    assert [visit("max").label(queue, "fail") for _ in range(3)] == ["c4", "c5", "c8"]
    assert [value_of(item) for item in team.items(queue)] == [1, 0, 0, 0]
    measured = team.queue()
    assert olive.post(f"/queues/{measured.id}/reviewers", name="max").status_code == 422


def test_cases_of_a_blind_queue_are_held_back_until_it_is_finished(team, run, visit):
    flagged, mia = team.queue(kind="flagged"), visit("mia")
    assert mia.next_case(flagged)[1] == "c0"
    blind = team.queue(kind="annotation", cases=["c0", "c5"])
    assert [mia.label(flagged, "fail") for _ in range(2)] == ["c4", "c8"]
    page = mia.get(f"/queues/{flagged.id}/review")
    assert "held back" in page.text and "Reason" not in page.text
    team.label(blind, "mia", "pass")
    assert {mia.label(flagged, "fail") for _ in range(2)} == {"c0", "c5"}


def test_a_blind_admins_filter_leaves_their_hidden_cases_out_and_says_so(team, run, visit):
    adam, blind = visit("adam"), team.queue(kind="annotation", cases=["c0"], reviewers=["adam"])
    adam.next_case(blind)
    form = {"kind": "flagged", "run": "v1", "criterion": "correct", "reviewers": "mia"}
    opened = adam.post("/projects/default/queues/new", **form, pick="filter", filter_show="fail")
    assert "left out the cases that you are still blind to" in adam.get(opened.location).text
    assert visit("mia").get(f"{opened.location}/review").text.count("Reason 4") == 1


def test_an_admin_settles_a_case_on_the_runs_page(team, run, visit):
    queue, olive = team.queue(kind="flagged"), visit("olive")
    address = re.search(r'href="([^"?]*)\?from=run">Settle', olive.get(f"{CASES}/0").text)[1]
    assert "Reason 0" in olive.get(f"{address}?from=run").text
    done = olive.post(address, value="pass", note="The judge misread it", **{"from": "run"})
    assert done.location == f"{CASES}/0"
    assert "Resolved by olive pass The judge misread it" in text_of(olive.get(done.location))
    assert visit("mia").next_case(queue)[1] == "c4"
    assert visit("mia").post(address, value="fail").status_code == 403


def test_a_label_is_revised_from_the_history_and_the_latest_stands(team, run, visit):
    queue, mia = team.queue(kind="flagged"), visit("mia")
    mia.label(queue, "fail", note="At first")
    mia.label(queue, "fail")
    address = re.findall(r'href="([^"]*)">Revise', mia.get(f"/queues/{queue.id}/labels").text)[-1]
    assert "At first" in mia.get(address).text
    item = team.item(queue, "c0")
    mia.post(f"/queues/{queue.id}/labels", item=item.id, value="pass", revision="1")
    assert (value_of(team.item(queue, "c0")), queue.label_count) == (1, 2)
    assert "Revised since" in visit("olive").get(f"/queues/{queue.id}/history/labels").text
    team.queue(kind="annotation", cases=["c0"])
    latest = f"/queues/{queue.id}/labels/{team.labels(queue)[-1].id}"
    assert mia.get(latest).status_code == 403


@pytest.mark.parametrize("sampled", [False, True])
def test_its_labels_splits_and_resolutions_move_no_metric(team, run, sampled):
    if sampled:
        team.label(team.queue(reviewers=["mo"]), "mo", "pass")
    before = team.gate(run, POLICY).as_json()
    queue = team.queue(kind="flagged", reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", "fail")
    team.label(queue, "max", lambda key: "pass" if key < "c5" else "fail")
    team.resolve(queue, "c0", "fail")
    assert [item.state for item in team.items(queue)] == ["resolved", "split", "settled", "settled"]
    assert team.gate(run, POLICY).as_json() == before


def test_two_runs_are_flagged_where_the_judge_tells_them_apart(team, run, visit):
    better = team.run("v2", 10, lambda n: n != 0, judge_version="2")
    queue = team.queue("v2", baseline="v1", kind="flagged", question="paired_verdict")
    assert keys_of(team, queue) == ["c4", "c5", "c8"]
    words = text_of(visit("mia").get(f"/queues/{queue.id}/review"))
    assert "of v1 fail by the judge" in words and "judgy" not in words
    team.label(queue, "mia", {"baseline": "fail", "candidate": "pass"})
    gain = """
    metrics: [{id: gain, type: human_difference, criterion: correct}]
    rules: [{id: better, metric: gain, kind: superiority}]
    """
    assert team.gate(better, gain, run).rules[0].reason == "nothing_observed"
