import pytest

from secondread.app.errors import Refusal
from secondread.app.labels.case_state import read_case
from secondread.app.queues.coverage import Coverage
from secondread.app.queues.settings import QueueSettings
from tests.support.team import text_of, value_of

POLICY = """
metrics: [{id: people, type: human_rate, criterion: correct}]
rules: [{id: judged, metric: correct, min: 0.3}, {id: checked, metric: people, min: 0.3}]
"""
VERDICTS = {"P": "pass", "F": "fail", "C": None}


def read(votes, *, due, reviewers, majority=False):
    question = {"type": "verdict", "name": "q"}
    rules = QueueSettings(
        kind="measurement",
        questions=[question],
        majority=majority,
        due=due,
        needed=due,
        coverage=Coverage(),
    )
    labels = [{"q": VERDICTS[vote]} for vote in votes]
    reading = read_case(rules, labels, required=due, reviewers_left=reviewers - len(votes))
    return reading.state, reading.values["q"].number, reading.wanted


@pytest.mark.parametrize(
    ("votes", "reviewers", "expected"),
    [
        ("P", 2, ("open", None, 1)),
        ("PP", 2, ("settled", 1, 0)),
        ("FF", 3, ("settled", 0, 0)),
        ("PF", 3, ("split", None, 0)),
        ("PC", 2, ("missing", None, 0)),
        ("PC", 3, ("open", None, 1)),
        ("PCP", 3, ("settled", 1, 0)),
        ("CC", 3, ("open", None, 1)),
    ],
)
def test_two_reviewers_must_agree(votes, reviewers, expected):
    assert read(votes, due=2, reviewers=reviewers) == expected


@pytest.mark.parametrize(
    ("votes", "due", "expected"),
    [
        ("PP", 3, ("settled", 1, 1)),
        ("PF", 3, ("open", None, 1)),
        ("PFF", 3, ("settled", 0, 0)),
        ("PFC", 3, ("split", None, 0)),
        ("PCC", 3, ("split", None, 0)),
        ("PP", 4, ("open", None, 2)),
        ("PPFF", 4, ("split", None, 0)),
    ],
)
def test_majority_is_more_than_half_of_those_due(votes, due, expected):
    assert read(votes, due=due, reviewers=5, majority=True) == expected


@pytest.fixture
def split(team):
    """A finished queue in which Adam and Mia split on c7."""
    team.run()
    queue = team.queue(reviewers=["adam", "mia"], num_annotators_per_item=2)
    team.label(queue, "adam", "pass")
    team.label(queue, "mia", lambda key: "fail" if key == "c7" else "pass")
    return queue


def resolve_url(team, queue):
    return f"/queues/{queue.id}/resolve/{team.item(queue, 'c7').id}"


def test_split_holds_every_rule_on_the_criterion_until_it_is_resolved(team, split, visit):
    result = team.gate(split.run, POLICY)
    assert (result.decision, result.exit_code) == ("MANUAL_REVIEW", 4)
    assert {rule.reason for rule in result.rules} == {"unresolved_disagreement"}
    assert result.rules[0].next_step.text == "Resolve 1 case."

    assert visit("olive").post(resolve_url(team, split), value="fail").status_code == 303
    result = team.gate(split.run, POLICY)
    assert result.decision == "PASS"
    assert result.rules[1].interval.estimate == pytest.approx(19 / 20)


def test_resolver_is_an_admin_who_labelled_no_part_of_the_case(team, split, visit):
    for name in ("adam", "mia", "mo"):
        assert visit(name).post(resolve_url(team, split), value="pass").status_code == 403
    assert team.item(split, "c7").state == "split"


def test_label_on_the_same_answer_in_another_queue_also_bars_the_resolver(team, split, visit):
    team.label(team.queue(kind="flagged", cases=["c7"], reviewers=["olive"]), "olive", "pass")
    assert visit("olive").post(resolve_url(team, split), value="pass").status_code == 403


def test_split_is_offered_on_the_queues_page_and_on_the_runs(team, split, visit):
    link = resolve_url(team, split)
    assert link in visit("olive").get(f"/queues/{split.id}").text
    assert link in visit("olive").get("/projects/default/runs/v1/cases/7").text
    response = visit("olive").post(link, value="pass", **{"from": "run"})
    assert response.location == "/projects/default/runs/v1/cases/7"


def test_resolution_is_no_label_and_leaves_agreement_as_it_was(team, split, visit):
    before = visit("olive").get(f"/queues/{split.id}/agreement").text
    team.resolve(split, "c7", "pass")
    assert "95.0%" in before
    assert visit("olive").get(f"/queues/{split.id}/agreement").text == before
    assert len(team.labels(split)) == 40


def test_second_resolver_does_not_overrule_the_first_unawares(team, split, visit):
    team.hire("ada", "admin")
    team.resolve(split, "c7", "pass")
    assert visit("ada").post(resolve_url(team, split), value="fail").status_code == 409
    seen = team.item(split, "c7").resolution_id
    visit("ada").post(resolve_url(team, split), value="fail", replaces=seen)
    assert value_of(team.item(split, "c7")) == 0


def test_label_cannot_be_undone_once_its_case_is_resolved(team, visit):
    team.run()
    queue = team.queue(sample=3, reviewers=["mia", "max"], num_annotators_per_item=2)
    visit("mia").label(queue, "pass")
    team.resolve(queue, visit("max").label(queue, "fail"), "pass")
    refused = visit("max").post(f"/queues/{queue.id}/undo")
    assert (refused.status_code, "resolved since" in text_of(refused)) == (409, True)


def test_agreed_case_cannot_be_resolved(team, split):
    with pytest.raises(Refusal, match="does not wait"):
        team.resolve(split, "c1", "fail")


def test_project_can_require_more_reviewers_than_a_queue_asks_for(team, visit):
    team.run()
    visit("olive").post("/projects/default/settings", reviewers_per_case="2")
    team.session.expire_all()
    with pytest.raises(Refusal, match="The project requires 2 labels"):
        team.queue(reviewers=["mia"])
    queue = team.queue(reviewers=["mia", "max"], num_annotators_per_item=1)
    team.label(queue, "mia", "pass")
    assert {value_of(item) for item in team.items(queue)} == {None}


def test_queues_on_one_criterion_are_all_read_the_same_way(team, split):
    team.run("again", says="of v1")
    with pytest.raises(Refusal, match="read the same way"):
        team.queue("again", reviewers=["mia", "max", "mo"], reading="majority")


@pytest.mark.parametrize("deterministic", [True, False])
def test_split_also_holds_a_rule_that_scores_would_decide_directly(team, deterministic):
    run = team.run(deterministic=deterministic)
    policy = "require_validated_evaluators: false\nrules: [{id: r, metric: correct, min: 0.3}]"
    queue = team.queue(reviewers=["max", "mia"], num_annotators_per_item=2)
    team.label(queue, "max", "pass", only=["c7"])
    assert team.gate(run, policy).decision == "PASS"
    team.label(queue, "mia", "fail", only=["c7"])
    assert team.gate(run, policy).rules[0].reason == "unresolved_disagreement"
    team.resolve(queue, "c7", "fail")
    assert team.gate(run, policy).decision == "PASS"


def test_admin_cannot_undo_a_label_after_seeing_whether_it_split(team, visit):
    team.run()
    team.policy(POLICY)
    page = "/api/v1/projects/default/runs/v1/gate"
    queue, adam = team.queue(reviewers=["adam", "mia"], num_annotators_per_item=2), visit("adam")
    adam.label(queue, "pass")
    adam.get(page)
    assert adam.post("/queues/1/undo").status_code == 200

    team.label(queue, "mia", "fail")
    adam.label(queue, "pass")
    assert adam.post("/queues/1/undo").status_code == 200
    adam.label(queue, "pass")
    adam.get(page)
    assert adam.post("/queues/1/undo").status_code == 409


def test_flagged_queue_cannot_be_voided_once_an_admin_has_settled_a_case(team, visit):
    team.run()
    queue = team.queue(kind="flagged")
    team.resolve(queue, "c4", "pass")
    assert visit("olive").post(f"/queues/{queue.id}/void").status_code == 409
