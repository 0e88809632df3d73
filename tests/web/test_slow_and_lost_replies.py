"""Presses on the review and resolve pages while replies are slow or lost, in Chromium."""

import pytest
from playwright.sync_api import expect

from secondread.app.results.case_values import reviewed
from tests.support.browser import answer, case_on, ready


class Desk:
    """Someone who answers pass/fail cases, as a reviewer or a resolver, by key or by tap."""

    def __init__(self, team, browse, work, by):
        team.run()
        self.team, self.work, self.by = team, work, by
        if work == "review":
            self.queue = team.queue(sample=6)
        else:
            self.queue = team.queue(sample=6, reviewers=["max", "mo"], num_annotators_per_item=2)
            team.label(self.queue, "max", "pass")
            team.label(self.queue, "mo", "fail")
        name = "mia" if work == "review" else "adam"
        self.page = browse(name, f"/queues/{self.queue.id}/{work}", has_touch=by == "tap")
        ready(self.page)

    def press(self, name):
        if self.by == "key":
            self.page.keyboard.press(name[0].lower())
        else:
            box = self.page.get_by_role("button", name=name, exact=True).bounding_box()
            self.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def write_note(self, text):
        self.page.locator(".note summary").click()
        self.page.keyboard.type(text)
        self.page.keyboard.press("Escape")

    def press_and_lose_the_reply(self, name):
        self.page.route("**/queues/**", lambda route: (route.fetch(), route.abort()), times=1)
        self.press(name)
        expect(self.page.locator("#failure")).to_contain_text("Not saved")

    def press_and_move_on(self, name):
        before = case_on(self.page)
        self.press(name)
        expect(self.page.locator("[data-case]")).not_to_have_text(before)
        ready(self.page)

    def stored(self):
        if self.work == "review":
            given = self.team.labels(self.queue)
        else:
            items = [item.id for item in self.team.items(self.queue) if item.resolution_id]
            given = [one.resolution for one in reviewed(self.team.session, items)]
        return [(one.answers["correct"], one.note) for one in given]


@pytest.fixture(params=["review key", "review tap", "resolve key", "resolve tap"])
def desk(request, team, browse):
    return Desk(team, browse, *request.param.split())


def test_impatient_and_double_presses_never_answer_an_unread_case(desk):
    page, held = desk.page, []
    # The page's own clock is stepped, so that a busy machine cannot stretch the gaps.
    page.clock.install(time=0)
    page.clock.pause_at(10)
    page.route("**/queues/**", lambda route: held.append(route), times=1)
    first = case_on(page)
    for _ in range(4):
        desk.press("Pass")
        page.clock.run_for(600)
    saving = page.get_by_text("Saving…").count()
    held[0].continue_()
    expect(page.locator("[data-case]")).not_to_have_text(first)
    second = case_on(page)
    for _ in range(3):
        page.clock.run_for(600)
        desk.press("Pass")
    page.wait_for_timeout(200)
    assert (desk.stored(), case_on(page), saving) == ([("pass", "")], second, 1)
    expect(page.get_by_text("This case is not answered yet")).to_be_visible()

    page.clock.run_for(1000)
    desk.press("Fail")
    expect(page.locator("[data-case]")).not_to_have_text(second)
    page.clock.run_for(250)
    desk.press("Fail")
    page.wait_for_timeout(200)
    assert desk.stored() == [("pass", ""), ("fail", "")]


def test_answer_and_undo_after_a_lost_reply_keep_what_was_meant(desk):
    page, first = desk.page, case_on(desk.page)
    desk.press_and_lose_the_reply("Pass")
    assert desk.stored() == [("pass", "")]
    desk.write_note("Wrong year")
    desk.press_and_move_on("Fail")
    assert desk.stored() == [("fail", "Wrong year")]

    desk.write_note("Half a thought")
    desk.press_and_lose_the_reply("Undo")
    desk.press_and_move_on("Undo")
    assert (case_on(page), page.input_value("[name=note]")) == (first, "Wrong year")
    assert desk.stored() == []
    desk.press_and_move_on("Pass")
    assert page.input_value("[name=note]") == "Half a thought"


def test_revision_saved_offline_stays_on_the_page(team, browse):
    team.run()
    queue = team.queue(kind="annotation")
    (label,) = team.label(queue, "mia", "pass", only=["c1"])
    page = browse("mia", f"/queues/{queue.id}/labels/{label.id}")
    ready(page)
    page.context.set_offline(True)
    page.keyboard.press("f")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    page.context.set_offline(False)
    answer(page, "f")
    assert page.url.endswith("/review")
    assert [one.answers for one in team.labels(queue)] == [{"correct": "fail"}]
