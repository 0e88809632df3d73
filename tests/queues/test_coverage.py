import re
from collections import Counter

import pytest

from secondread.app.errors import Refusal
from secondread.app.files.records import CaseRecord
from secondread.app.files.settings import validate
from secondread.app.queues.coverage import OverlapSample
from secondread.app.queues.draft import draft_queue
from secondread.app.queues.spec import QueueSpec
from secondread.app.review import queue_changes
from tests.support.team import text_of, value_of

THREE = ["mia", "max", "mo"]
BOOST = {"enabled": True, "disagreement_threshold": 0.5, "boost_to": 3}
BASE = {"run": "v1", "kind": "annotation", "criterion": "correct", "reviewers": THREE}


@pytest.fixture
def annotate(team):
    team.run()
    return lambda per_item=1, **more: team.queue(
        **BASE | {"num_annotators_per_item": per_item} | more
    )


def overlap_in(team, queue):
    return {item.case_key for item in team.items(queue) if item.overlap}


def overlap(**settings):
    return {"overlap_sample": {"fraction": 0.2, "count": 3, **settings}}


def test_cases_below_min_are_served_first_and_count_as_labelled_with_it(team, annotate, visit):
    queue = annotate({"default": 2, "min": 1}, cases=["c0", "c1", "c2"])
    team.label(queue, "mia", "pass", ["c0"])
    assert [visit("max").label(queue, "pass") for _ in range(2)] == ["c1", "c2"]
    assert {(item.state, item.wanted) for item in team.items(queue)} == {("settled", 1)}
    assert visit("max").label(queue, "pass") == "c0"


def test_the_overlap_sample_is_drawn_within_each_stratum(team):
    domains = ["law"] * 24 + [" Law"] + ["tax"] * 2 + [None] * 10
    fields = [{"domain": domain} if domain else {} for domain in domains]
    team.store("v1", [CaseRecord(str(n), "Text", metadata=one) for n, one in enumerate(fields)])
    queue = team.queue(**BASE, num_annotators_per_item=overlap(fraction=0.1, stratify_by="domain"))
    drawn = Counter(str(domains[int(key)]).strip().lower() for key in overlap_in(team, queue))
    assert drawn == {"law": 3, "tax": 1, "none": 1}
    assert Counter(item.required_annotations for item in team.items(queue)) == {1: 32, 3: 5}


def test_half_a_case_rounds_up_whatever_floating_point_makes_of_it():
    assert OverlapSample(fraction=0.35, count=2).size_among(90) == 32


def test_the_overlap_seed_falls_back_to_random_seed(team, annotate):
    seeded = overlap_in(team, annotate(overlap(seed=7), random_seed=8))
    assert seeded == overlap_in(team, annotate(overlap(), random_seed=7))
    assert seeded != overlap_in(team, annotate(overlap(), random_seed=8))


def test_a_boost_comes_before_adjudication_and_only_once(team, annotate):
    team.hire("meg")
    queue = annotate({"default": 2, "adaptive": BOOST}, adjudication={}, reviewers=[*THREE, "meg"])
    team.label(queue, "mia", "pass", ["c0", "c1"])
    team.label(queue, "max", {"c0": "fail", "c1": "pass"}.get, ["c0", "c1"])
    standing = [(item.boosted, item.wanted, item.state) for item in team.items(queue)[:2]]
    assert standing == [(True, 1, "open"), (False, 0, "settled")]
    team.label(queue, "mo", "pass", ["c0"])
    assert (team.item(queue, "c0").state, team.item(queue, "c0").wanted) == ("disputed", 0)
    assert [label.from_boost for label in team.labels(queue)] == [False] * 4 + [True]
    with pytest.raises(Refusal, match="all the labels that it is due"):
        team.label(queue, "meg", "pass", ["c0"])


def test_a_case_takes_the_agreement_of_its_worst_question(team, annotate, visit):
    questions = [{"type": "verdict", "name": name} for name in "abcde"]
    queue = annotate(2, questions=questions, adjudication={}, cases=["c0"])
    same = {f"q{number}": "pass" for number in range(5)}
    visit("mia").label(queue, **same)
    visit("max").label(queue, **same | {"q3": "fail"})
    assert (team.item(queue, "c0").agreement, team.item(queue, "c0").state) == (0, "disputed")


@pytest.mark.parametrize(
    ("routing", "state"),
    [
        ({"agreement_threshold": 0.76}, "disputed"),
        ({"agreement_threshold": 0.75}, "settled"),
        ({"agreement_threshold": 1, "min_annotations": 3}, "settled"),
        ({"agreement_threshold": 1, "enabled": False}, "settled"),
    ],
)
def test_routing_needs_enough_labels_and_agreement_below_the_threshold(
    team, annotate, routing, state
):
    queue = annotate(2, scale=[1, 5], adjudication=routing, cases=["c0"])
    team.label(queue, "mia", 3.0), team.label(queue, "max", 4.0)
    assert team.item(queue, "c0").state == state


def test_a_resolution_leaves_a_measured_score_as_the_mean(team, annotate):
    queue = annotate(2, kind="measurement", scale=[1, 5], adjudication={})
    team.label(queue, "mia", 1.0, ["c0"]), team.label(queue, "max", 5.0, ["c0"])
    team.resolve(queue, "c0", 5.0)
    assert value_of(team.item(queue, "c0")) == 3


def test_a_quota_is_the_users_then_the_roles_then_the_default(annotate, visit):
    quotas = {"default": 30, "by_user": {"MIA": 1}, "by_user_role": {"admin": 2}}
    queue = annotate(per_annotator_quota=quotas, user_roles={"mia": "admin", "max": "admin"})
    assert [reviewer.quota for reviewer in queue.reviewers] == [1, 2, 30]
    visit("mia").label(queue, "pass")
    assert "reached your quota of 1 case" in visit("mia").get(f"/queues/{queue.id}/review").text
    assert visit("mia").get(f"/queues/{queue.id}").status_code == 403


def test_a_small_quota_is_spent_on_the_cases_that_need_that_reviewer(team, annotate, visit):
    queue = annotate(overlap(seed=1), per_annotator_quota={"by_user": {"mia": 4}})
    assert {visit("mia").label(queue, "pass") for _ in range(4)} == overlap_in(team, queue)


def test_min_does_not_spend_a_small_quota_that_the_overlap_sample_needs(team, annotate, visit):
    queue = annotate({"min": 1, **overlap(seed=1)}, per_annotator_quota={"by_user": {"mia": 4}})
    team.label(queue, "max", "pass", overlap_in(team, queue))
    assert {visit("mia").label(queue, "pass") for _ in range(4)} == overlap_in(team, queue)


def test_a_case_left_short_waits_for_a_reviewer_and_is_routed_on_closing(team, annotate, visit):
    queue = annotate(3, adjudication={}, cases=["c0", "c1"])
    team.label(queue, "mia", "pass"), team.label(queue, "max", {"c0": "fail", "c1": "pass"}.get)
    page = f"/queues/{queue.id}"
    queue_changes.remove_reviewer(team.session, queue, team.reviewer(queue, "mo").id, None)
    team.session.commit()
    assert [item.state for item in team.items(queue)] == ["open", "open"]
    said = text_of(visit("adam").get(page))
    assert "2 of the 2 labels still due cannot be filled" in said and "all labelled" not in said

    queue_changes.close(team.session, queue, None)
    team.session.commit()
    assert [item.state for item in team.items(queue)] == ["disputed", "open"]
    team.resolve(queue, "c0", "pass")


def test_the_queue_page_counts_overlap_boosts_and_routing(team, annotate, visit):
    queue = annotate({**overlap(count=2), "adaptive": BOOST}, adjudication={})
    keys = sorted(overlap_in(team, queue))
    team.label(queue, "mia", "pass", keys), team.label(queue, "max", "fail", keys[:3])
    team.label(queue, "mo", "pass", keys[:2])
    team.resolve(queue, keys[0], "pass")
    page = text_of(visit("adam").get(f"/queues/{queue.id}"))
    assert "Overlap sample 4 cases Boosted 3 cases to 3 labels" in page
    assert "Routed to adjudication 2 cases 1 resolved" in page and "cannot be filled" not in page

    queue_changes.add_reviewer(team.session, queue, "adam", None)
    team.session.commit()
    blind = text_of(visit("adam").get(f"/queues/{queue.id}"))
    assert "Overlap sample" in blind and "Boosted" not in blind and "Routed" not in blind


def test_the_queue_page_says_when_the_reviewers_cannot_finish(team, annotate, visit):
    queue = annotate(2, per_annotator_quota=2, cases=["c0", "c1", "c2"])
    team.label(queue, "mia", "pass", ["c0", "c1"]), team.label(queue, "max", "pass", ["c0", "c1"])
    page = f"/queues/{queue.id}"
    assert "At least 1 of the 2 labels still due cannot be filled" in visit("adam").get(page).text
    visit("adam").post(f"{page}/reviewers/{queue.reviewers[0].id}/quota", quota="3")
    assert "cannot be filled" not in visit("adam").get(page).text


@pytest.mark.parametrize(
    ("settings", "notice"),
    [
        ({"num_annotators_per_item": {**overlap(), "adaptive": BOOST}}, "No boost can fire"),
        ({"num_annotators_per_item": {"adaptive": BOOST}}, "No boost can fire"),
        (
            {"num_annotators_per_item": {"default": 2, **overlap(fraction=1), "adaptive": BOOST}},
            "No boost can fire",
        ),
        ({"question": "text", "num_annotators_per_item": 2, "adjudication": {}}, "never compared"),
        ({"adjudication": {}}, "No case can reach adjudication"),
        (
            {"num_annotators_per_item": 2, "adjudication": {}, "reviewers": ["olive", "adam"]},
            "Everyone who may adjudicate is a reviewer",
        ),
        ({"max_annotations_per_item": 2}, "deprecated"),
        ({"per_annotator_quota": {"by_user": {"alice": 3}}}, "alice, who is not a reviewer"),
        ({"per_annotator_quota": {"by_user_role": {"expret": 3}}}, "expret, which is nobody's"),
    ],
)
def test_settings_that_will_not_do_what_they_seem_to_get_a_notice(team, settings, notice):
    team.run()
    draft = draft_queue(team.session, team.project, QueueSpec(**BASE | settings))
    assert len(draft.notices) == 1 and notice in draft.notices[0]
    assert draft.settings.due == settings.get("max_annotations_per_item", draft.settings.due)


@pytest.mark.parametrize(
    ("path", "value", "allowed"),
    [
        ("num_annotators_per_item.default", 0, "from 1 to 100"),
        ("num_annotators_per_item.default", True, "from 1 to 100"),
        ("num_annotators_per_item.min", 2, "from 1 to default (1)"),
        ("num_annotators_per_item.overlap_sample.fraction", 0, "above 0 and at most 1"),
        ("num_annotators_per_item.overlap_sample.fraction", 10, "above 0 and at most 1"),
        ("num_annotators_per_item.overlap_sample.count", 1.5, "from 2 to 100"),
        ("num_annotators_per_item.adaptive.disagreement_threshold", "high", "from 0 to 1"),
        ("num_annotators_per_item.adaptive.boost_to", 1, "from 2 to 100"),
        ("per_annotator_quota.by_user.mia", -1, "from 0 to 10,000,000"),
        ("adjudication.min_annotations", 1, "from 2 to 100"),
        ("adjudication.agreement_threshold", 75, "from 0 to 1"),
    ],
)
def test_an_invalid_setting_is_refused_with_its_key_and_range(path, value, allowed):
    settings = inner = {**BASE, "num_annotators_per_item": overlap()}
    *parents, key = path.split(".")
    for parent in parents:
        inner = inner.setdefault(parent, {})
    inner[key] = value
    with pytest.raises(Refusal, match=rf"{parents[0]}.*{key}.*{re.escape(allowed)}"):
        validate(QueueSpec, settings, "queue.yaml")


@pytest.mark.parametrize(
    ("per_item", "more", "cause"),
    [
        (4, {}, "4 labels on a case, and the queue has 3 reviewers"),
        (overlap(stratify_by="topic"), {}, "no case has a field named 'topic'"),
        ({"default": 2, "adaptive": BOOST}, {"kind": "measurement"}, "takes no boost"),
        (1, {"per_annotator_quota": 6}, "quotas are too small"),
        (overlap(), {"per_annotator_quota": {"by_user": {"mo": 3}}}, "4 cases are due 12 labels"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(annotate, per_item, more, cause):
    with pytest.raises(Refusal, match=cause):
        annotate(per_item, **more)
