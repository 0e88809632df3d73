import re

import pytest

from tests.support.team import field_of, text_of, value_of


@pytest.fixture
def queue(team):
    """Agreement is 0.5 on c0, 0 on c1 and 0.25 on c2, and c3 is agreed."""
    team.run(size=4)
    queue = team.queue(
        kind="annotation",
        scale=[0, 100],
        reviewers=["mia", "max"],
        num_annotators_per_item=2,
        adjudication={"adjudicator_users": ["mo", "mia"]},
    )
    team.label(queue, "mia", 0.0)
    team.label(queue, "max", {"c0": 50.0, "c1": 100.0, "c2": 75.0, "c3": 0.0}.get)
    return queue


def case_in(page):
    return re.search(r"data-case[^>]*>([^<]*)<", page.text)[1]


def test_cases_come_worst_first_and_skipped_ones_come_round_again(team, queue, visit):
    mo, path = visit("mo"), f"/queues/{queue.id}/resolve"
    assert [case_in(mo.get(f"{path}?skipped={n}")) for n in range(4)] == ["c1", "c2", "c0", "c1"]
    saved = mo.post(f"{path}/{team.item(queue, 'c2').id}", q0="40", skipped="1")
    assert case_in(mo.get(saved.location)) == "c0"
    assert (team.item(queue, "c2").state, value_of(team.item(queue, "c2"))) == ("resolved", 40)


def test_adopting_a_label_fills_the_form_and_stores_nothing(team, queue, visit):
    item, label = team.item(queue, "c2"), team.labels(queue)[6]
    page = visit("mo").post(f"/queues/{queue.id}/resolve/{item.id}", start_from=label.id)
    assert field_of(page.text, "q0") == "75"
    assert team.item(queue, "c2").state == "disputed"


def test_a_label_from_another_case_cannot_be_adopted(team, queue, visit):
    path = f"/queues/{queue.id}/resolve/{team.item(queue, 'c2').id}"
    for how in ("adopt", "start_from"):
        assert visit("mo").post(path, **{how: team.labels(queue)[3].id}).status_code == 404


def test_a_named_member_sees_only_routed_cases_that_they_did_not_label(team, queue, visit):
    path = f"/queues/{queue.id}/resolve"
    agreed, routed = (f"{path}/{team.item(queue, key).id}" for key in ("c3", "c1"))
    assert visit("mo").get(routed).status_code == 200
    for name, closed in [("mo", agreed), ("mo", f"/queues/{queue.id}"), ("mia", routed)]:
        assert visit(name).get(closed).status_code == 403
    assert visit("mo").post(agreed, start_from=team.labels(queue)[3].id).status_code == 403
    assert visit("max").get(path).status_code == 403
    assert "someone else must resolve them" in text_of(visit("mia").get(path))


def test_adopting_does_not_overrule_a_resolution_that_the_resolver_never_saw(team, queue, visit):
    path = f"/queues/{queue.id}/resolve/{team.item(queue, 'c2').id}"
    team.resolve(queue, "c2", 10.0)
    page = visit("adam").post(path, start_from=team.labels(queue)[6].id, replaces="")
    saved = visit("adam").post(path, q0="75", replaces=field_of(page.text, "replaces"))
    assert saved.status_code == 409 and value_of(team.item(queue, "c2")) == 10
