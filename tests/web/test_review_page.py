"""The review page's keys and failures, in Chromium."""

import pytest
from playwright.sync_api import expect

from secondread.app.files.records import CaseRecord
from tests.support.browser import answer, case_on, ready, sign_in


@pytest.fixture
def queue(team):
    team.run()
    return team.queue(sample=6)


def said(team, queue):
    return [(label.answers["correct"], label.note) for label in team.labels(queue)]


def test_keys_label_note_and_undo(team, queue, browse):
    page = browse("mia", f"/queues/{queue.id}/review")
    answer(page, "p")
    second = case_on(page)
    page.keyboard.press("n")
    page.keyboard.type("pfc is only text")
    answer(page, "Escape", "F")
    assert said(team, queue) == [("pass", ""), ("fail", "pfc is only text")]
    answer(page, "u")
    assert case_on(page) == second
    answer(page, "c")
    assert said(team, queue) == [("pass", ""), (None, "pfc is only text")]


def test_held_key_does_not_label_the_next_case(team, queue, browse):
    page = browse("mia", f"/queues/{queue.id}/review")
    ready(page)
    page.keyboard.down("f")
    expect(page.get_by_text("1 done")).to_be_visible()
    ready(page)
    for _ in range(5):
        page.keyboard.down("f")
    page.keyboard.up("f")
    answer(page, "c")
    assert [verdict for verdict, _ in said(team, queue)] == ["fail", None]


def test_failed_save_says_so_and_keeps_the_case_and_the_note(team, queue, browse, server):
    page = browse("mia", f"/queues/{queue.id}/review")
    first = case_on(page)
    page.keyboard.press("n")
    page.keyboard.type("Keep me")
    page.keyboard.press("Escape")
    server.kill()
    ready(page)
    page.keyboard.press("f")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert (case_on(page), page.input_value("[name=note]")) == (first, "Keep me")
    server.start()
    answer(page, "f")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert said(team, queue) == [("fail", "Keep me")]


def test_ended_session_keeps_the_case_and_the_note_until_they_can_be_saved(team, queue, browse):
    page = browse("mia", f"/queues/{queue.id}/review")
    first = case_on(page)
    page.keyboard.type("nKeep me")
    page.keyboard.press("Escape")
    page.context.clear_cookies()
    ready(page)
    page.keyboard.press("p")
    expect(page.get_by_role("alert")).to_contain_text("signed out")
    assert (case_on(page), said(team, queue)) == (first, [])

    sign_in(page.context.new_page(), "mia")
    page.keyboard.press("p")
    expect(page.get_by_role("alert")).to_contain_text("Try once more")
    answer(page, "p")
    assert said(team, queue) == [("pass", "Keep me")]


def test_page_works_without_javascript(team, queue, browse):
    page = browse("mia", f"/queues/{queue.id}/review", java_script_enabled=False)
    page.get_by_role("button", name="Fail").click()
    expect(page.get_by_text("1 done")).to_be_visible()
    assert said(team, queue) == [("fail", "")]


def test_long_chat_on_a_phone_keeps_the_buttons_in_reach_and_fetches_nothing(team, browse, server):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "**Hello**"}]
    long_answer = f"![x]({server.url}/picture.png)\n\n" + "A long paragraph.\n\n" * 200
    team.store("v1", [CaseRecord("c0", chat, long_answer)])
    queue, requests = team.queue(), []
    page = browse("mia", viewport={"width": 375, "height": 667})
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"/queues/{queue.id}/review")
    expect(page.get_by_role("button", name="Pass")).to_be_in_viewport(ratio=1)
    expect(page.locator(".chat .assistant strong")).to_have_text("Hello")
    page.keyboard.press("r")
    expect(page.get_by_text("**Hello**")).to_be_visible()
    assert len(requests) <= 5
    assert not any("picture" in url for url in requests)


def test_phone_has_undo_and_revise_in_reach_under_a_long_queue_name(team, browse):
    team.run()
    queue = team.queue(kind="annotation", name="a_long_name_" * 8)
    team.label(queue, "mia", "pass", only=["c1"])
    phone = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
    page = browse("mia", **phone)
    for path, role, name in [("review", "button", "Undo"), ("labels", "link", "Revise")]:
        page.goto(f"/queues/{queue.id}/{path}")
        box = page.get_by_role(role, name=name).bounding_box()
        assert min(box["width"], box["height"]) >= 40 and box["x"] + box["width"] <= 375
        assert page.evaluate("document.documentElement.scrollWidth") == 375
