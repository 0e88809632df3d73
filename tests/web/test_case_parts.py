import csv
import io

import pytest
from axe_playwright_python.sync_playwright import Axe
from openpyxl import load_workbook

from secondread.app.cli.review.screen import case_lines
from secondread.app.errors import Refusal
from secondread.app.files.records import CaseRecord
from secondread.app.labels.case_view import view_case
from secondread.app.review.sheets.case_cells import CONTINUED
from secondread.app.review.sheets.outgoing import write_vendor_sheet
from tests.content.test_chats import FORMATS
from tests.support.browser import answer, ready
from tests.support.team import text_of

PHOTO = f"![the bell](image:{'a' * 64})"
PASSAGES = [{"id": "kb-7", "title": "Returns", "text": "Within 30 days <b>only</b>."}]
STEPS = [
    {"tool": "find_order", "arguments": {"id": 7}, "result": {"status": "sent"}},
    {"tool": "refund", "arguments": {"id": 7}, "result": None, "error": "Timed out"},
]


def store(team, name="v1", size=1, **parts):
    usual = {"input": "Where is it?", "output": "On its way.", "context": PASSAGES, "steps": STEPS}
    usual["metadata"] = {"language": "Welsh", "tier": "platinum"}
    team.store(name, [CaseRecord(f"c{number}", **usual | parts) for number in range(size)])


def sheet_of(team, queue, file_format):
    stream = io.BytesIO()
    write_vendor_sheet(team.session, queue, file_format, stream)
    if file_format == "csv":
        return list(csv.DictReader(io.StringIO(stream.getvalue().decode("utf-8-sig"))))
    header, *rows = load_workbook(stream).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def everywhere(team, visit, **settings):
    """What a reviewer is shown on the page, by the API, in the terminal and in both sheets."""
    queue = team.queue(reviewers=["mia"], **settings)
    mia, token = visit("mia"), {"Authorization": f"Bearer {team.token('mia')}"}
    view = view_case(team.session, queue, team.items(queue)[0], team.reviewer(queue, "mia").id)
    shown = [
        mia.get(f"/queues/{queue.id}/review").text,
        mia.client.post(f"/api/v1/queues/{queue.id}/next", headers=token).text,
        "\n".join(case_lines(view)),
    ]
    vendor = team.queue(vendor_annotators=["Vee"], **settings)
    return shown + [str(sheet_of(team, vendor, kind)) for kind in ("csv", "xlsx")]


def test_passages_steps_images_and_named_metadata_are_shown_everywhere(team, visit):
    store(team, input=f"Is this broken? {PHOTO}")
    page, api, *texts = shown = everywhere(team, visit, show=["language"])
    for text in shown:
        for word in ("kb-7", "Returns", "30 days", "find_order", "sent", "Timed out", "Welsh"):
            assert word in text
        assert "platinum" not in text
    assert f'<img src="/images/{"a" * 64}/' in page
    assert "<b>only" not in page
    assert f"/images/{'a' * 64}/" in api
    assert all("Is this broken? [image: the bell]" in text for text in texts)
    on_run = text_of(visit("olive").get("/projects/default/runs/v1/cases/0"))
    assert "Steps · 2 calls, 1 error" in on_run
    assert "Context · 1 passage" in on_run


def test_nothing_beside_two_blind_answers_names_a_run(team, visit):
    for name, style, model in (("old-1", "openai", "gpt-4o"), ("new-2", "anthropic", "claude-3")):
        steps = [{"tool": "rerank", "arguments": {"model": model}, "result": f"from {name}"}]
        context = [{"id": f"{name}:7", "text": f"Within 30 days. ![{name}](image:{'a' * 64})"}]
        store(team, name, output=FORMATS[style], steps=steps, context=context)
    for text in everywhere(team, visit, run="new-2", baseline="old-1"):
        assert all(word in text for word in ("find_order", "rerank", "30 days"))
        for word in ("old-1", "new-2", "gpt", "claude", "call_1", "tool_use", "tool_calls"):
            assert word not in text


def test_steps_and_context_change_sides_with_their_answer(team):
    for name, word in (("v1", "pear"), ("v2", "plum")):
        steps = [{"tool": word, "arguments": None, "result": None}]
        store(team, name, 20, output=word, steps=steps, context=[{"text": word}])
    rows = sheet_of(team, team.queue("v2", baseline="v1", vendor_annotators=["Vee"]), "csv")
    assert {row["answer_a"] for row in rows} == {"pear", "plum"}
    for row in rows:
        for side in "ab":
            assert row[f"answer_{side}"] in row[f"steps_{side}"]
            assert row[f"answer_{side}"] in row[f"context_{side}"]


def test_what_is_too_long_for_a_cell_goes_on_in_the_next(team):
    store(team, context=[{"text": "🚲" * 20_000 + "word " * 4000 + "end"}])
    (row,) = sheet_of(team, team.queue(vendor_annotators=["Vee"]), "xlsx")
    whole = "".join(row[name].removesuffix(CONTINUED) for name in row if "context" in name)
    assert whole == "[1] " + "🚲" * 20_000 + "word " * 4000 + "end"


def test_a_field_that_no_case_has_cannot_be_shown(team):
    store(team)
    with pytest.raises(Refusal, match=r"'langauge'\. Its fields are: language, tier"):
        team.queue(reviewers=["mia"], show="langauge")


def test_the_queue_form_names_the_metadata_to_show(team, visit):
    store(team)
    form = {"run": "v1", "criterion": "correct", "reviewers": "mia", "show": "tier, language,"}
    assert visit("olive").post("/projects/default/queues/new", **form).status_code == 303
    assert "tier platinum language Welsh" in text_of(visit("mia").get("/queues/1/review"))


def test_a_page_past_its_budget_stays_small_and_whole(team, visit):
    table = "|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "|x\n" * 15_000 + "|last row"
    chat = [{"role": "user", "content": f"**Turn** {number}"} for number in range(5000)]
    steps = [{"tool": f"t{number}", "arguments": None, "result": 1} for number in range(5000)]
    store(team, input=chat, output=table, steps=steps)
    page = visit("mia").get(f"/queues/{team.queue(reviewers=['mia']).id}/review").text
    assert len(page) < 600_000
    for shown in ("last row", "**Turn** 0", "<strong>Turn</strong> 4999", "5000. t4999()"):
        assert shown in page


def test_keys_open_folded_parts_and_the_buttons_stay_in_view_on_a_phone(team, browse):
    store(team, size=2, input="A long question.\n" * 40)
    queue = team.queue(reviewers=["mia"])
    page = browse("mia", f"/queues/{queue.id}/review")
    page.set_viewport_size({"width": 375, "height": 667})
    ready(page)
    assert page.locator(".long > div").bounding_box()["height"] < 200
    page.keyboard.press("j")
    assert page.locator(".long > div").bounding_box()["height"] > 800
    page.keyboard.type("jj")
    assert page.get_by_text("Timed out").is_visible()
    assert not page.get_by_text('"status": "sent"').is_visible()
    page.keyboard.press("k")
    assert page.get_by_text('"status": "sent"').is_visible()
    page.keyboard.press("o")
    assert page.locator("[data-fold]:not([open])").count() == 0
    assert 0 < page.locator("[data-key=p]").bounding_box()["y"] < 620
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    faults = Axe().run(page).response["violations"]
    assert [one["id"] for one in faults if one["impact"] in ("serious", "critical")] == []
    answer(page, "p")
    page.get_by_text("1 done").wait_for()
