"""Several criteria in one reading, on every page that labels or shows them."""

from secondread.app.queues.queries import find_queue
from secondread.app.queues.settings import settings_of
from tests.support.browser import answer, case_on, ready
from tests.support.sheets import read_rows, write_rows
from tests.support.team import text_of

THREE = ["correct", "grounded", {"name": "polite", "rubric": "No sarcasm."}]
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


def said(team, queue):
    return [list(label.answers.values()) for label in team.labels(queue)]


def test_three_verdicts_take_three_keys_or_three_taps(team, browse):
    team.run()
    queue = team.queue(criteria=THREE, sample=6)
    page = browse("mia", f"/queues/{queue.id}/review")
    answer(page, "p", "f", "c")
    answer(page, "p", "p", "Backspace", "f", "p")
    assert said(team, queue) == [["pass", "fail", None], ["pass", "fail", "pass"]]

    phone = browse("mia", f"/queues/{queue.id}/review", **PHONE)
    ready(phone)
    first = case_on(phone)
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    for name, verdict in (("correct", "Fail"), ("grounded", "Pass"), ("polite", "Fail")):
        button = phone.get_by_role("group", name=name).get_by_text(verdict, exact=True)
        assert button.bounding_box()["y"] < 700
        button.tap()
    phone.wait_for_function("key => !document.body.innerText.includes(`Case ${key}\\n`)", arg=first)
    assert said(team, queue)[2:] == [["fail", "pass", "fail"]]

    scores = [{"name": "length", "scale": [0, 100]}, {"name": "fluency", "scale": [1, 5]}, "true"]
    mixed = team.queue(criteria=scores, sample=2)
    page.goto(f"/queues/{mixed.id}/review")
    ready(page)
    answer(page, "8", "5", "Enter", "4", "f")
    assert said(team, mixed) == [[85, 4, "fail"]]


def test_without_javascript_every_question_needs_an_answer_of_its_own(team, visit):
    team.run()
    queue = team.queue(criteria=THREE, sample=3)
    mia = visit("mia")
    assert "polite No sarcasm." in text_of(mia.get(f"/queues/{queue.id}/review"))
    item, _ = mia.next_case(queue)
    refused = mia.post(f"/queues/{queue.id}/labels", item=item, q0="pass", q2="fail")
    assert "grounded: an answer is needed" in text_of(refused)
    assert refused.text.count(" checked") == 2
    mia.label(queue, q0="pass", q1="cant_tell", q2="fail")
    assert said(team, queue) == [["pass", None, "fail"]]

    visit("olive").post(f"/queues/{queue.id}/settings", rubric="", rubric_of_1="Cite a passage.")
    assert "grounded Cite a passage. polite No" in text_of(mia.get(f"/queues/{queue.id}/review"))


def test_a_resolver_is_asked_only_where_reviewers_differ(team, visit):
    team.run(size=1)
    queue = team.queue(criteria=THREE, reviewers=["mia", "max"], num_annotators_per_item=2)
    visit("mia").label(queue, q0="pass", q1="pass", q2="fail")
    visit("max").label(queue, q0="pass", q1="fail", q2="fail")
    olive = visit("olive")
    run_page = "/projects/default/runs/v1"
    assert "pass correct split grounded fail polite" in text_of(olive.get(run_page))
    page = text_of(olive.get(f"/queues/{queue.id}/resolve"))
    assert "pass on “grounded”" in page
    assert "correct:" not in page.partition("Labels")[2]

    [item] = team.items(queue)
    address = f"/queues/{queue.id}/resolve/{item.id}"
    assert olive.post(address, asks="grounded", value="fail").status_code == 303
    assert "pass correct fail grounded fail polite" in text_of(olive.get(run_page))
    assert "Resolved by olive grounded: fail" in text_of(olive.get(f"{run_page}/cases/0"))
    assert "Resolved by olive grounded (differs): fail" in text_of(olive.get(address))
    beside_a_rule = text_of(olive.get(f"/queues/{queue.id}/agreement?criterion=grounded"))
    assert "“grounded” 0.0%" in beside_a_rule
    assert "“correct”" not in beside_a_rule


def test_sheets_and_the_api_take_an_answer_to_each_criterion(team, cli, visit):
    team.run("v0")
    team.run()
    vendors = team.queue(criteria=THREE, vendor_annotators=["vic"], sample=2, draw="uniform")
    cli("queue", "sheet", vendors.id, "-o", "out.csv")
    given = {"value.correct": "pass", "value.grounded": "can't tell", "value.polite": "fail"}
    rows = [row | given for row in read_rows("out.csv")]
    assert cli("queue", "upload", vendors.id, write_rows("in.csv", rows), "--as", "olive").code == 0
    assert said(team, vendors) == [["pass", None, "fail"]] * 2

    asked = ["tone", {"name": "correct", "question": "paired_verdict"}]
    pairs = team.queue(criteria=asked, baseline="v0", sample=1, draw="uniform")
    mia = visit("mia")
    assert mia.get(f"/queues/{pairs.id}/review").text.count("data-question") == 3
    api = f"/api/v1/queues/{pairs.id}"
    headers = {"Authorization": f"Bearer {team.token('mia')}"}
    case = mia.client.post(f"{api}/next", headers=headers).json["case"]
    value = {"tone": "tie", "correct": ["pass", "pass"]}
    mia.client.post(f"{api}/labels", json={"item": case["item"], "value": value}, headers=headers)
    compared = text_of(visit("olive").get("/projects/default/runs/v1/compare?baseline=v0"))
    assert "People prefer neither version" in compared and "People pass as many" in compared


def test_keys_and_accuracy_belong_to_one_criterion(team, visit):
    team.run(size=1)
    queue = team.queue(criteria=THREE)
    olive = visit("olive")
    [item] = team.items(queue)
    for criterion in ("correct", "polite"):
        olive.post(f"/queues/{queue.id}/keys/{item.id}", criterion=criterion, value="pass")
    visit("mia").label(queue, q0="pass", q1="fail", q2="fail")
    page = text_of(olive.get("/projects/default/accuracy"))
    assert "mia correct 100.0%" in page and "mia polite 0.0%" in page


def test_the_form_opens_a_sample_for_each_of_its_questions(team, visit):
    team.run()
    reply = visit("olive").post(
        "/projects/default/queues/new",
        **{"run": "v1", "kind": "measurement", "criterion": "correct", "sample": "5"},
        **{"rows": "2", "criterion_2": "fluency", "question_2": "score", "rubric_of_2": "Reads."},
        **{"scale_low_2": "1", "scale_high_2": "5", "reviewers": "mia"},
    )
    assert reply.status_code == 303
    queue = find_queue(team.session, 1)
    assert [sample.question_type for sample in queue.samples] == ["verdict", "score"]
    assert settings_of(queue).question_named("fluency").rubric == "Reads."
