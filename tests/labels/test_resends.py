"""Labels, undos and resolutions that arrive twice, late, or after someone else's."""

import re
from datetime import timedelta
from html import unescape

import pytest

from secondread.app.files.records import CaseRecord
from secondread.app.results.case_values import reviewed
from tests.support.team import field_of, text_of

TOO_LATE = timedelta(seconds=61)
QUESTIONS = [
    {"type": "choice", "name": "tone", "labels": ["calm", "angry"]},
    {"type": "span", "name": "names", "labels": ["person", "place"]},
    {"type": "multi_choice", "name": "topics", "labels": ["a", "b"]},
    {"type": "text", "name": "why"},
]
AGREED = {"q1": "person: Ada", "q2": "b", "q3": "It is short"}


def form_on(page, start='class="answering"'):
    """What a browser would send for that form, untouched."""
    form = re.search(rf"<form [^>]*{start}.*?</form>", page.text, re.DOTALL)[0]
    fields = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', form)
    fields += re.findall(r'name="(\w+)" value="([^"]*)"[^>]* checked', form)
    fields += re.findall(r'<textarea name="(\w+)"[^>]*>\n(.*?)</textarea>', form, re.DOTALL)
    return {name: unescape(value) for name, value in fields}


def said(team, queue):
    return [(label.answers["correct"], label.note) for label in team.labels(queue)]


def resolution_of(team, queue, key):
    return reviewed(team.session, [team.item(queue, key).id])[0].resolution


@pytest.mark.parametrize("kind", ["measurement", "annotation"])
def test_second_answer_comes_back_beside_the_first_and_then_replaces_it(team, visit, kind):
    team.run()
    queue, mia = team.queue(kind=kind), visit("mia")
    path, (item, _) = f"/queues/{queue.id}/labels", mia.next_case(queue)
    mia.label(queue, "pass")
    page = mia.post(path, item=item, value="fail", note="Wrong year")
    assert page.status_code == 409 and "already saved. pass" in text_of(page)
    assert said(team, queue) == [("pass", "")]
    mia.post(path, **form_on(page), value="fail")
    assert said(team, queue) == [("fail", "Wrong year")]
    # The first request, held up on its way.
    mia.post(path, item=item, value="pass")
    team.session.expire_all()
    assert (said(team, queue), queue.label_count) == ([("fail", "Wrong year")], 1)


def test_final_label_is_not_replaced_and_the_note_stays_on_the_page(team, visit):
    team.run()
    queue, mia = team.queue(), visit("mia")
    item, _ = mia.next_case(queue)
    mia.label(queue, "pass")
    team.reviewer(queue, "mia").last_label_at -= TOO_LATE
    team.session.commit()
    page = mia.post(f"/queues/{queue.id}/labels", item=item, value="fail", note="Hm", replace="1")
    assert "can no longer be changed" in text_of(page) and form_on(page)["note"] == "Hm"
    assert said(team, queue) == [("pass", "")]


def test_undo_takes_back_only_the_label_that_its_page_meant(team, visit):
    team.run()
    queue, mia = team.queue(), visit("mia")
    mia.label(queue, "pass")
    undo = form_on(mia.get(f"/queues/{queue.id}/review"), 'id="undo"')
    second = mia.label(queue, "fail")
    refused = mia.post(f"/queues/{queue.id}/undo", **undo)
    assert refused.status_code == 409 and f"case {second} was saved after" in text_of(refused)
    assert len(team.labels(queue)) == 2


def test_page_left_open_by_someone_else_labels_nothing(team, visit):
    team.run()
    queue = team.queue(reviewers=["mia", "max"], num_annotators_per_item=2)
    form = form_on(visit("mia").get(f"/queues/{queue.id}/review"))
    del form["csrf_token"]
    assert visit("max").post(f"/queues/{queue.id}/labels", **form, value="pass").status_code == 403


def test_api_says_which_label_stands_and_an_undo_can_be_retried(team, app):
    team.run()
    queue, headers = team.queue(), {"Authorization": f"Bearer {team.token('mia')}"}

    def post(route, **body):
        path = f"/api/v1/queues/{queue.id}/{route}"
        return app.test_client().post(path, json=body, headers=headers)

    item = post("next").json["case"]["item"]
    replies = [post("labels", item=item, value=value) for value in ("pass", "pass", "fail")]
    assert [reply.status_code for reply in replies] == [201, 409, 409]
    assert "is the same" in replies[1].text and "differs" in replies[2].text
    assert [post("undo", item=item).json["case"]["item"] for _ in range(2)] == [item, item]


@pytest.fixture
def annotated(team):
    team.store("texts", [CaseRecord(f"t{n}", f"Ada left Paris {n}") for n in range(3)])
    return team.queue(
        "texts",
        kind="annotation",
        questions=QUESTIONS,
        reviewers=["mia", "max"],
        num_annotators_per_item=2,
        adjudication={"adjudicator_users": ["mo"]},
    )


@pytest.fixture
def disputed(annotated, visit):
    for name, tone in [("mia", "calm"), ("max", "angry")] * 3:
        visit(name).label(annotated, q0=tone, **AGREED)
    return annotated


def resolve(visitor, page, **changes):
    action = re.search(r'class="answering" method="post" action="([^"]*)"', page.text)[1]
    return visitor.post(action, **form_on(page) | changes)


def test_resolving_one_question_keeps_the_agreed_and_the_earlier_answers(team, disputed, visit):
    adam, path = visit("adam"), f"/queues/{disputed.id}/resolve/{team.item(disputed, 't0').id}"
    agreed = team.labels(disputed)[0].answers
    assert resolve(adam, adam.get(path)).status_code == 422
    resolve(adam, adam.get(path), q0="calm", note="Mild")
    assert resolution_of(team, disputed, "t0").answers == agreed

    resolve(adam, adam.get(path), q2="a")
    resolve(adam, adam.get(path), q0="angry")
    corrected = resolution_of(team, disputed, "t0")
    assert corrected.answers == agreed | {"tone": "angry", "topics": ["a"]}
    assert corrected.note == "Mild"


def test_undo_of_a_reviewers_cant_tell_brings_the_input_back(team, annotated, visit):
    mia, path = visit("mia"), f"/queues/{annotated.id}"
    item, _ = mia.next_case(annotated)
    page = mia.post(f"{path}/labels", htmx=True, item=item, value="cant_tell", q0="calm", **AGREED)
    back = mia.post(f"{path}/undo", **form_on(page, 'id="undo"'))
    assert form_on(back).items() >= {"q0": "calm", **AGREED}.items()


def test_undo_of_a_resolvers_cant_tell_brings_the_case_and_the_input_back(team, disputed, visit):
    mo, path = visit("mo"), f"/queues/{disputed.id}/resolve"
    page = resolve(mo, mo.get(path), q0="calm", q3="My own words", value="cant_tell")
    assert team.item(disputed, "t0").state == "resolved"
    undo = form_on(page, 'id="undo"')
    assert visit("adam").post(f"{path}/undo", last=undo["last"]).status_code == 404
    back = mo.post(f"{path}/undo", **undo)
    assert team.item(disputed, "t0").state == "disputed"
    assert form_on(back).items() >= {"q0": "calm", "q2": "b", "q3": "My own words"}.items()


def test_undo_of_a_correction_restores_the_resolution_before_it_for_a_minute(team, disputed, visit):
    adam, path = visit("adam"), f"/queues/{disputed.id}/resolve"
    case = f"{path}/{team.item(disputed, 't0').id}"
    resolve(adam, adam.get(case), q0="calm")
    first = resolution_of(team, disputed, "t0")
    page = adam.get(resolve(adam, adam.get(case), q0="angry").location)
    adam.post(f"{path}/undo", **form_on(page, 'id="undo"'))
    assert resolution_of(team, disputed, "t0") is first
    first.created_at -= TOO_LATE
    team.session.commit()
    assert adam.post(f"{path}/undo", last=first.id).status_code == 409


def test_two_resolvers_are_given_different_cases(disputed, visit):
    path = f"/queues/{disputed.id}/resolve"
    assert "Case t0" in text_of(visit("adam").get(path))
    assert "Case t1" in text_of(visit("mo").get(path))
    assert "Case t0" in text_of(visit("adam").get(path))


def test_slower_resolver_is_told_and_can_go_on(team, disputed, visit):
    case = f"/queues/{disputed.id}/resolve/{team.item(disputed, 't0').id}"
    pages = {name: visit(name).get(case) for name in ("olive", "adam", "mo")}
    resolve(visit("olive"), pages["olive"], q0="calm")
    member = text_of(resolve(visit("mo"), pages["mo"], q0="angry"))
    assert "resolved that case first" in member and "Case t1" in member
    admin = resolve(visit("adam"), pages["adam"], q0="angry", note="Shouts")
    assert "already resolved, by olive" in text_of(admin)
    assert resolution_of(team, disputed, "t0").answers["tone"] == "calm"
    resolve(visit("adam"), admin)
    assert resolution_of(team, disputed, "t0").note == "Shouts"


def test_nobody_is_offered_a_link_that_would_refuse_them(team, visit):
    team.run()
    team.policy("rules: [{id: good, metric: correct, min: 0.5}]")
    queue = team.queue(sample=3, reviewers=["adam", "mia"], num_annotators_per_item=2)
    team.label(queue, "adam", "pass")
    team.label(queue, "mia", "fail")
    item, run = team.items(queue)[-1], "/projects/default/runs/v1"
    pages = ["/?all=1", f"/queues/{queue.id}", run, f"{run}/cases/{item.position}"]
    for page in [*pages, "/projects/default/review", f"{run}/gate"]:
        assert "/resolve" in visit("olive").get(page).text, page
        assert "/resolve" not in visit("adam").get(page).text, page

    review = f"/queues/{queue.id}/review"
    assert field_of(visit("mia").get(review).text, "last")
    team.resolve(queue, item.case_key, "pass")
    assert "Undo" not in text_of(visit("mia").get(review))
    assert "/resolve" not in visit("adam").get(f"/queues/{queue.id}/history").text

    team.queue(sample=3, reviewers=["adam"])
    assert "record.html" in visit("olive").get(f"{run}/gate").text
    assert "record.html" not in visit("adam").get(f"{run}/gate").text


def test_spans_that_not_everyone_marked_stand_out_on_the_text(team, annotated, visit):
    visit("mia").label(annotated, q0="calm", q1="person: Ada\nplace: Paris")
    visit("max").label(annotated, q0="angry", q1="person: Ada")
    for path in (f"/queues/{annotated.id}/resolve", "/projects/default/runs/texts/cases/0"):
        marks = re.findall(r'<mark class="[^"]*?( contested)?">(\w+)', visit("adam").get(path).text)
        assert marks[:2] == [("", "Ada"), (" contested", "Paris")]
