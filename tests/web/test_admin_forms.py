"""The admin's forms follow the run in hand, and their pages say what they show."""

import re
from datetime import timedelta
from html import unescape

from sqlalchemy import select

from secondread.app import clock
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.models import PolicyVersion, Queue
from secondread.app.queues.draft import draft_queue
from secondread.app.queues.spec import QueueSpec
from tests.support.team import field_of, number_of, text_of

NEW_QUEUE = "/projects/default/queues/new"
EDITOR = "/projects/default/policies/release"


def scored_run(team, name, criterion, size):
    cases = [CaseRecord(f"c{n}", f"Question {n}") for n in range(size)]
    for n, case in enumerate(cases):
        case.output = f"Answer {n} of {name}"
        case.scores[criterion] = ScoreRecord(n % 4 != 0, judge="judgy")
    return team.store(name, cases)


def two_runs(team):
    scored_run(team, "older", "polite", 120)
    scored_run(team, "newer", "correct", 30)


def rule(metric, floor):
    return f"version: 1\nrules: [{{id: good, metric: {metric}, min: {floor}}}]\n"


def test_the_draft_policy_is_for_the_run_in_hand_and_saving_leads_back(team, visit):
    two_runs(team)
    olive, decision = visit("olive"), "/projects/default/runs/older/gate"
    editor = unescape(re.search(r'href="([^"]*)">Write the policy', olive.get(decision).text)[1])
    draft = unescape(re.search(r"<textarea[^>]*>\n([^<]*)", olive.get(editor).text)[1])
    assert "criterion: polite" in draft
    assert olive.post(editor, policy=draft).location == decision

    saved = olive.post(EDITOR, policy=draft)
    assert saved.location == "/projects/default/runs/newer/gate"
    assert "polite, which run 'newer' does not score" in text_of(olive.get(saved.location))


def test_the_draft_policy_for_a_run_of_scores_reads_what_the_queue_form_asks(team, visit):
    team.run(judge=lambda n: float(n % 10), scale=(0, 10))
    olive = visit("olive")
    assert "human_score, criterion: correct, scale: [0, 10]" in olive.get(EDITOR).text
    assert field_of(olive.get(NEW_QUEUE).text, "scale_high") == "10"


def test_a_policy_that_does_not_fit_the_latest_run_is_saved_only_on_purpose(app, team, visit):
    team.run()
    olive = visit("olive")
    assert "75 is outside" in text_of(olive.post(EDITOR, policy=rule("correct", 75)))
    misspelt = olive.post(EDITOR, policy=rule("corect", 0.75))
    assert misspelt.status_code == 422 and "known: correct" in text_of(misspelt)
    assert team.session.scalar(select(PolicyVersion)) is None
    assert olive.post(EDITOR, policy=rule("corect", 0.75), untried="yes").location == EDITOR

    headers = {"Authorization": f"Bearer {team.token()}"}
    body = {"policy": rule("correct", 75)}
    put = app.test_client().put(f"/api/v1{EDITOR}", json=body, headers=headers)
    assert put.status_code == 200 and "75 is outside" in put.json["notices"][1]


def test_a_comparison_policy_is_tried_on_the_two_latest_runs(team, visit):
    olive, editor = visit("olive"), "/projects/default/policies/compare"
    policy = "version: 1\nrules: [{id: better, metric: correct, kind: superiority}]\n"
    team.run()
    assert olive.post(editor, policy=policy).location == editor
    team.run("v2")
    assert olive.post(editor, policy=policy).location.endswith("/v2/compare?baseline=v1")


def test_without_javascript_the_queue_form_follows_another_run_before_it_opens(team, visit):
    two_runs(team)
    olive = visit("olive")

    def as_shown(page):
        fields = {name: field_of(page.text, name) for name in ("filled_for", "criterion", "sample")}
        return fields | {"run": "older", "reviewers": "mia"}

    asked = olive.post(NEW_QUEUE, **as_shown(olive.get(NEW_QUEUE)))
    assert asked.status_code == 422 and "You chose another run" in asked.text
    assert olive.post(NEW_QUEUE, **as_shown(asked)).status_code == 303
    queue = team.session.scalar(select(Queue))
    assert (queue.run.name, queue.criterion, queue.item_count) == ("older", "polite", 100)


def test_the_queue_form_follows_the_run_keeps_what_was_typed_and_warns(team, browse):
    from playwright.sync_api import expect

    two_runs(team)
    page = browse("olive", NEW_QUEUE)
    criterion, size = page.locator("[name=criterion]"), page.locator("[name=sample]")
    page.get_by_label("A fixed number").check()
    page.locator("[name=run]").select_option("older")
    expect(criterion).to_have_value("polite")
    expect(size).to_have_value("100")
    size.fill("12")
    criterion.fill("tone")
    page.locator("[name=run]").select_option("newer")
    expect(page.locator("[name=filled_for]")).to_have_value("newer")
    expect(page.get_by_text("Run newer has no criterion “tone”")).to_be_visible()
    assert (criterion.input_value(), size.input_value()) == ("tone", "12")

    page.locator("[name=reviewers][value=mia]").check()
    page.get_by_role("button", name="Open the queue").dblclick()
    page.wait_for_url("**/queues/1")
    assert len(team.session.scalars(select(Queue)).all()) == 1


def test_a_question_with_no_name_is_refused_and_stays_in_the_form(team, visit):
    team.run()
    form = {"kind": "annotation", "run": "v1", "criterion": "correct", "reviewers": "mia"}
    sent = visit("olive").post(NEW_QUEUE, **form, rows="2", question_2="text")
    assert sent.status_code == 422 and "Question 2, name: give it one" in text_of(sent)
    assert field_of(sent.text, "rows") == "2"


def test_opening_flags_an_adjudicator_who_cannot_resolve_the_cases(team):
    team.run()

    def notices(reviewers):
        settings = {"run": "v1", "kind": "annotation", "criterion": "tone", "reviewers": reviewers}
        settings |= {"num_annotators_per_item": 2, "adjudication": {"adjudicator_users": ["mo"]}}
        spec = QueueSpec.model_validate(settings)
        return " ".join(draft_queue(team.session, team.project, spec).notices)

    assert notices(["mia", "max"]) == ""
    assert "mo is also a reviewer" in notices(["mia", "mo"])
    team.label(team.queue(sample=5, reviewers=["mo"]), "mo", "pass")
    assert "mo has labelled 5 of these 20 cases in another queue" in notices(["mia", "max"])
    assert "Every possible resolver" in notices(["olive", "adam"])


def test_the_share_of_labels_is_of_the_cases_that_alpha_reads(team, visit):
    team.run(size=100)
    queue = team.queue(kind="annotation", reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", lambda key: "pass" if 0 < number_of(key) < 40 else "fail")
    shared = [f"c{n}" for n in range(40)]
    team.label(queue, "max", lambda key: "fail" if key == "c1" else "pass", only=shared)
    page = text_of(visit("olive").get(f"/admin/iaa?queue={queue.id}"))
    assert "Alpha is low only because “pass” makes up 97.5% of the labels" in page


def test_a_token_shows_how_it_starts_and_the_day_of_its_last_use(app, team, visit, monkeypatch):
    token, olive = team.token(), visit("olive")
    page = text_of(olive.get("/account"))
    assert f"{token[:9]}…" in page and token[:10] not in page and "Never" in page
    later = clock.now() + timedelta(days=3)
    monkeypatch.setattr(clock, "now", lambda: later)
    app.test_client().get("/api/v1/projects", headers={"Authorization": f"Bearer {token}"})
    assert f'<time datetime="{later.date()}">' in olive.get("/account").text


def test_the_people_column_names_the_queue_of_each_value(team, visit):
    team.run(size=3)
    team.label(team.queue(name="First look"), "mia", "pass")
    team.label(team.queue(name="Second look", reviewers=["max"]), "max", "fail")
    rows = text_of(visit("olive").get("/projects/default/runs/v1", headers={"HX-Request": "true"}))
    assert rows.count("First look") == rows.count("Second look") == 3


def test_a_remedy_names_a_flag_only_to_a_command(team, visit, cli, tmp_path):
    file = tmp_path / "cases.csv"
    file.write_bytes("id,input,output\n1,Café?,Oui\n".encode("cp1252"))
    with file.open("rb") as stream:
        page = visit("olive").post("/projects/default/import", name="v1", file=stream)
    assert "Save it as UTF-8" in page.text and "--encoding" not in page.text
    assert "--encoding" in cli("import", file, "--run", "v1").err
