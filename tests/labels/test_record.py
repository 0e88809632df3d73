from datetime import timedelta

import pytest
from sqlalchemy import func, select

from secondread.app.errors import Conflict
from secondread.app.labels.leases import LEASE
from secondread.app.limits import UNDO_WINDOW
from secondread.app.models import Label
from secondread.app.review import queue_changes
from tests.support.team import text_of, value_of

A_MOMENT = timedelta(seconds=1)


@pytest.fixture
def queue(team):
    team.run()
    return team.queue(sample=5, reviewers=["mia", "max"], rubric="Pass if it is **right**.")


def submit(visitor, queue, item, value="pass", **form):
    return visitor.post(f"/queues/{queue.id}/labels", htmx=True, item=item, value=value, **form)


def turn_back(team, queue, name, column, by):
    reviewer = team.reviewer(queue, name)
    setattr(reviewer, column, getattr(reviewer, column) - by)
    team.session.commit()


def test_review_page_shows_the_case_and_rubric_and_nothing_of_the_judge_or_run(queue, visit):
    _, key = visit("mia").next_case(queue)
    page = visit("mia").get(f"/queues/{queue.id}/review").text
    assert f"Question {key[1:]}" in page
    assert "<strong>right</strong>" in page
    assert all(f'value="{value}"' in page for value in ("pass", "fail", "cant_tell"))
    assert not any(secret in page for secret in ("judgy", "Reason", "runs/v1"))


def test_one_request_saves_the_label_with_its_note_and_brings_the_next_case(team, queue, visit):
    item, _ = visit("mia").next_case(queue)
    response = submit(visit("mia"), queue, item, "fail", note="Wrong year")
    (label,) = team.labels(queue)
    assert (label.item_id, label.answers, label.note) == (item, {"correct": "fail"}, "Wrong year")
    assert label.recorded_by_id == team.accounts["mia"].id
    assert team.items(queue)[1].case_key in text_of(response)


def test_resent_or_double_pressed_label_is_stored_once(team, queue, visit):
    item, _ = visit("mia").next_case(queue)
    replies = [submit(visit("mia"), queue, item, value) for value in ("pass", "pass", "fail")]
    assert [reply.status_code for reply in replies] == [200, 200, 200]
    assert [label.answers for label in team.labels(queue)] == [{"correct": "pass"}]
    assert "already saved" in text_of(replies[2])


def test_label_is_refused_from_a_stranger_for_another_case_and_after_closing(team, queue, visit):
    other = team.queue(sample=3)
    item, _ = visit("mia").next_case(queue)
    assert submit(visit("mo"), queue, item).status_code == 403
    assert submit(visit("olive"), queue, item).status_code == 403
    for foreign in (team.items(other)[0].id, 0, 10**30, "x"):
        assert submit(visit("mia"), queue, foreign).status_code == 404
    queue_changes.close(team.session, queue, None)
    team.session.commit()
    assert submit(visit("mia"), queue, item).status_code == 409
    assert team.session.scalar(select(func.count(Label.id))) == 0


def test_bad_answer_without_javascript_keeps_the_case_and_the_note(team, queue, visit):
    item, key = visit("mia").next_case(queue)
    page = visit("mia").post(f"/queues/{queue.id}/labels", item=item, value="maybe", note="Hmm")
    assert page.status_code == 422
    assert all(word in text_of(page) for word in (key, "maybe", "Hmm"))
    assert team.labels(queue) == []


def test_reviewers_are_never_handed_the_same_place(queue, visit):
    assert visit("mia").next_case(queue) != visit("max").next_case(queue)
    assert visit("mia").next_case(queue) == visit("mia").next_case(queue)


def test_abandoned_case_returns_once_its_lease_has_run_out(team, queue, visit):
    held = visit("max").next_case(queue)
    for _ in range(4):
        visit("mia").label(queue, "pass")
    assert "Nothing for you right now" in text_of(visit("mia").get(f"/queues/{queue.id}/review"))
    turn_back(team, queue, "max", "held_since", LEASE + A_MOMENT)
    assert visit("mia").label(queue, "pass") == held[1]
    assert "You are done" in text_of(visit("mia").get(f"/queues/{queue.id}/review"))

    assert "not saved" in text_of(submit(visit("max"), queue, held[0]))
    assert len(team.labels(queue)) == 5


def test_slow_reviewer_keeps_a_case_that_nobody_else_needed(team, queue, visit):
    item, _ = visit("max").next_case(queue)
    turn_back(team, queue, "max", "held_since", 5 * LEASE)
    visit("mia").label(queue, "pass")
    submit(visit("max"), queue, item)
    assert team.reviewer(queue, "max").labelled == 1


def test_cant_tell_sends_the_case_to_another_reviewer_and_then_leaves_it_missing(
    team, queue, visit
):
    key = visit("mia").label(queue, "cant_tell")
    assert visit("max").label(queue, "cant_tell") == key
    item = team.item(queue, key)
    assert (item.state, value_of(item), item.wanted) == ("missing", None, 0)


def test_undo_brings_the_case_back_and_the_label_counts_nowhere(team, queue, visit):
    key = visit("mia").label(queue, "fail", note="Too long")
    _, following = visit("mia").next_case(queue)
    page = visit("mia").post(f"/queues/{queue.id}/undo", htmx=True)
    assert key in text_of(page)
    assert "Too long" in page.text
    assert team.labels(queue) == []
    assert (value_of(team.item(queue, key)), queue.label_count, queue.wanted) == (None, 0, 5)
    assert [visit("mia").label(queue, "pass") for _ in range(2)] == [key, following]
    assert "Taken back" in text_of(visit("olive").get(f"/queues/{queue.id}/history/labels"))


def test_undo_reaches_back_one_label_and_one_minute(team, queue, visit):
    undo = f"/queues/{queue.id}/undo"
    visit("mia").label(queue, "pass")
    visit("mia").label(queue, "pass")
    assert [visit("mia").post(undo).status_code for _ in range(2)] == [200, 409]
    visit("mia").label(queue, "pass")
    turn_back(team, queue, "mia", "last_label_at", UNDO_WINDOW + A_MOMENT)
    assert visit("mia").post(undo).status_code == 409
    assert len(team.labels(queue)) == 2


def test_label_in_a_measurement_queue_cannot_be_revised(team, queue, visit):
    item, _ = visit("mia").next_case(queue)
    submit(visit("mia"), queue, item)
    assert submit(visit("mia"), queue, item, "fail", revision="1").status_code == 409
    assert (
        visit("mia").get(f"/queues/{queue.id}/labels/{team.labels(queue)[0].id}").status_code == 409
    )


def test_case_takes_no_more_labels_than_it_is_due(team, queue):
    key = team.items(queue)[0].case_key
    team.label(queue, "mia", "pass", only=[key])
    with pytest.raises(Conflict, match="all the labels"):
        team.label(queue, "max", "pass", only=[key])


def test_member_sees_only_their_queues_and_their_own_labels(team, queue, visit):
    team.queue(name="For Mo alone", sample=3, reviewers=["mo"])
    visit("mia").label(queue, "pass", note="Note by Mia")
    visit("max").label(queue, "pass", note="Note by Max")
    assert "For Mo alone" not in visit("mia").get("/").text
    history = visit("mia").get(f"/queues/{queue.id}/labels").text
    assert "Note by Mia" in history
    assert "Note by Max" not in history


def test_corrected_rubric_reaches_a_reviewer_with_their_next_case(queue, visit):
    item, _ = visit("mia").next_case(queue)
    visit("olive").post(f"/queues/{queue.id}/settings", rubric="Fail if it is rude.")
    assert "Fail if it is rude." in submit(visit("mia"), queue, item, rubric="old").text
    history = visit("olive").get(f"/queues/{queue.id}/history").text
    assert "Fail if it is rude." in history
    assert "Pass if it is **right**." in history


def test_resent_revision_is_stored_once_so_that_undo_brings_back_the_label_before(team, visit):
    team.run()
    queue, mia = team.queue(kind="annotation"), visit("mia")
    item, _ = mia.next_case(queue)
    submit(mia, queue, item, "pass")
    for _ in range(2):
        assert submit(mia, queue, item, "fail", revision="1").status_code == 200
    mia.post(f"/queues/{queue.id}/undo")
    assert [label.answers for label in team.labels(queue)] == [{"correct": "pass"}]
