"""Whatever the quotas allow to be finished is, in any order of working."""

import random
from collections import Counter
from itertools import product

import pytest

from secondread.app.errors import Refusal
from secondread.app.labels import leases, quotas
from secondread.app.labels.assignment import claim_next
from secondread.app.labels.case_groups import all_case_groups, next_case_groups
from secondread.app.labels.label_supply import Matching, Need
from secondread.app.labels.record import Entry, record, undo
from secondread.app.labels.shortage import unfillable
from secondread.app.review import queue_changes
from tests.support.team import text_of

PEOPLE = ["mia", "max", "mo", "olive", "adam"]
BOOSTED = {"overlap_sample": {"fraction": 0.25, "count": 2}, "adaptive": {"boost_to": 3}}


def annotate(team, per_item, by_user, **settings):
    return team.queue(
        kind="annotation",
        reviewers=list(by_user),
        num_annotators_per_item=per_item,
        per_annotator_quota={"by_user": {k: v for k, v in by_user.items() if v is not None}},
        **settings,
    )


def work(team, queue, reviewer, answer):
    """Label one case, if there is one."""
    item = claim_next(team.session, reviewer)
    if item:
        record(team.session, queue, [Entry(reviewer, item.id, {"correct": answer(item)})])
        team.session.flush()
    return item


def disagree(item):
    return "fail" if item.filled else "pass"


@pytest.mark.parametrize(("per_item", "quota", "labels"), [(BOOSTED, 25, 60), (2, 27, 80)])
def test_reviewers_who_work_one_after_another_finish_the_queue(team, per_item, quota, labels):
    team.run(size=40)
    queue = annotate(team, per_item, dict.fromkeys(PEOPLE[:3], quota))
    for reviewer in queue.reviewers:
        while work(team, queue, reviewer, disagree):
            pass
    assert (queue.wanted, queue.label_count) == (0, labels)


def random_queue(team, chance):
    """Its quotas are those of a real deal, boosts included, with at most a little to spare."""
    people, size = PEOPLE[: chance.randint(3, 5)], chance.randint(3, 14)
    default = chance.choice([1, 2, 2, 3])
    per_item = {"default": default, "min": chance.choice([None, 1])}
    dues = [default] * size
    if default < 3 and chance.random() < 0.6:
        overlap, count = chance.randint(1, size), chance.randint(default + 1, 3)
        per_item["overlap_sample"] = {"fraction": overlap / size, "count": count}
        dues[:overlap] = [count] * overlap
    if chance.random() < 0.5:
        boost_to = chance.randint(3, len(people))
        per_item["adaptive"] = {"boost_to": boost_to}
        dues = [max(due, boost_to) if due > 1 else due for due in dues]
    loads = Counter(name for due in dues for name in chance.sample(people, due))
    by_user = {name: loads[name] + chance.choice([0, 0, 0, 1]) for name in people}
    if chance.random() < 0.2:
        by_user[people[0]] = None
    return annotate(team, per_item, by_user, cases=[f"c{n}" for n in range(size)])


@pytest.mark.parametrize("few_labels", [0, quotas.FEW_LABELS])
def test_any_queue_that_can_be_finished_is(team, monkeypatch, few_labels):
    monkeypatch.setattr(quotas, "FEW_LABELS", few_labels)
    team.run(size=14)
    for seed in range(few_labels, few_labels + 12):
        chance = random.Random(seed)
        queue = random_queue(team, chance)
        boosts = "boost_to" in queue.settings
        stays = chance.choice([0, 0.7, 1])
        busy = list(queue.reviewers)
        while busy:
            reviewer = chance.choice(busy)
            while work(team, queue, reviewer, disagree):
                if chance.random() >= stays:
                    break
            else:
                busy.remove(reviewer)
                continue
            busy = list(queue.reviewers)
            if not boosts and chance.random() < 0.5:
                claim_next(team.session, reviewer)
        assert queue.wanted == 0, seed
        queue_changes.close(team.session, queue, None)
        team.session.commit()


@pytest.mark.databases("sqlite", "postgresql")
def test_remembered_groups_are_those_of_a_fresh_read(team):
    team.run(size=30)
    per_item = {"default": 2, "min": 1, "adaptive": {"boost_to": 3}}
    queue = annotate(team, per_item, dict.fromkeys(PEOPLE[:4]))
    session = team.session
    chance = random.Random(1)
    for _ in range(150):
        reviewer = chance.choice(queue.reviewers)
        act = chance.choice(["label", "label", "label", "hold", "release", "undo"])
        if act == "label":
            work(team, queue, reviewer, lambda _item: chance.choice(["pass", "fail", None]))
        elif act == "hold":
            claim_next(session, reviewer)
        elif act == "release":
            leases.release(session, reviewer)
        elif reviewer.undoable_item_id:
            undo(session, reviewer)
        if chance.random() < 0.6:
            apart = [one.held_item_id for one in queue.reviewers[:2] if one.held_item_id]
            fresh = next_case_groups(session, queue, apart, most_cases=30)
            assert all_case_groups(session, queue, apart) == fresh
        if act == "label" and chance.random() < 0.2:
            session.rollback()
        session.commit()
    assert queue.label_count > 30


def most_labels(needs, rooms):
    """By trying every way to staff every case."""
    if not needs:
        return 0
    need, best = needs[0], 0
    for chosen in product([0, 1], repeat=len(rooms)):
        left = {one: room - chosen[one] for one, room in rooms.items()}
        allowed = min(left.values()) >= 0 and not any(chosen[one] for one in need.done_by)
        if allowed and sum(chosen) <= need.labels:
            best = max(best, sum(chosen) + most_labels(needs[1:], left))
    return best


def test_a_matching_agrees_with_trying_every_way():
    chance = random.Random(1)
    for _ in range(60):
        rooms = {0: chance.randint(1, 2), 1: chance.randint(0, 3), 2: chance.randint(0, 3)}
        needs = [
            Need(1, chance.randint(1, 2), frozenset(chance.sample(range(3), chance.randint(0, 2))))
            for _ in range(4)
        ]
        matching, most = Matching(needs, rooms), most_labels(needs, rooms)
        assert matching.labels == most
        for index, need in enumerate(needs):
            taken = Need(1, need.labels - 1, need.done_by | {0})
            after = [*needs[:index], taken, *needs[index + 1 :]]
            loses_none = 1 + most_labels(after, rooms | {0: rooms[0] - 1}) == most
            assert (index in matching.harmless(0)) == (loses_none and 0 not in need.done_by)


def test_quotas_too_small_for_the_labels_or_the_boosts_are_named_at_opening(team, cli, tmp_path):
    team.run(size=40)
    with pytest.raises(Refusal, match="quotas are too small"):
        annotate(team, 2, dict.fromkeys(PEOPLE[:3], 26))
    settings = "run: v1\nkind: annotation\ncriterion: correct\nreviewers: [mia, max, mo]\n"
    for quota, warned in ((18, True), (20, False)):
        text = f"{settings}num_annotators_per_item: {BOOSTED}\nper_annotator_quota: {quota}"
        (tmp_path / "queue.yaml").write_text(text)
        opened = cli("queue", "open", "queue.yaml", "--as", "olive")
        assert (opened.code, "fall 6 labels short" in opened.err) == (0, warned)


def test_no_quota_is_advised_where_none_is_set(team, visit):
    team.run(size=2)
    queue = annotate(team, 2, {"mia": None, "max": None})
    queue_changes.remove_reviewer(team.session, queue, queue.reviewers[0].id, None)
    team.session.commit()
    assert unfillable(team.session, queue) == 2
    page = text_of(visit("adam").get(f"/queues/{queue.id}"))
    assert "who are left have labelled those cases already. Add a reviewer." in page
