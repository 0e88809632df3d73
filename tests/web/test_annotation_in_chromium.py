import pytest

from secondread.app.files.records import CaseRecord
from secondread.app.results.case_values import reviewed
from tests.support.browser import answer, case_on, ready

SPAN = {"type": "span", "name": "names", "labels": ["person", "place"]}
TONE = {"type": "choice", "name": "tone", "labels": ["calm", "angry"]}
TEXT = "\n👩‍👩‍👧 Ada Lovelace\r\nsaw <New> York."
ARABIC = "سافرت إلى New York أمس"
BOX_OF = """first => {
  const text = document.querySelector('.markable');
  const nodes = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
  while (!nodes.nextNode().data.includes(first));
  const range = new Range(), at = nodes.currentNode.data.indexOf(first);
  range.setStart(nodes.currentNode, at);
  range.setEnd(nodes.currentNode, at + first.length);
  const box = range.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}"""


@pytest.fixture
def open_queue(team):
    def opened(texts, *questions, **settings):
        team.store("texts", [CaseRecord(f"t{n}", text) for n, text in enumerate(texts)])
        return team.queue("texts", kind="annotation", questions=questions, **settings)

    return opened


def middle_of(page, words):
    return page.evaluate(BOX_OF, words)


def drag(page, first, last):
    page.mouse.move(*middle_of(page, first))
    page.mouse.down()
    page.mouse.move(*middle_of(page, last), steps=3)
    page.mouse.up()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def marked(team, queue):
    return [tuple(mark.values()) for mark in team.labels(queue)[-1].answers["names"]]


def test_spans_are_marked_by_mouse_keys_and_touch_in_any_script(team, open_queue, browse):
    queue = open_queue([TEXT, "שלום דוד המלך 😀", TEXT, "Fly to New York"], SPAN)
    page = browse("mia", f"/queues/{queue.id}/review")
    ready(page)

    drag(page, "Ada", "Lovelace")
    press(page, "1 2")
    drag(page, "York", "Lovelace")
    page.mouse.click(*middle_of(page, "👩‍👩‍👧"))
    page.keyboard.down("Alt")
    drag(page, "Yo", "rk")
    page.keyboard.up("Alt")
    page.get_by_role("button", name="Remove place: 👩‍👩‍👧").click()
    answer(page, "Enter")
    by_mouse = marked(team, queue)
    assert by_mouse[:2] == [
        (7, 19, "person", "Ada Lovelace"),
        (11, 34, "place", "Lovelace\nsaw <New> York"),
    ]
    assert by_mouse[2:] == [(31, 33, "place", "or")]

    answer(page, "u")
    assert page.locator(".span-list li").count() == 3
    answer(page, "Enter")
    assert marked(team, queue) == by_mouse

    # The text runs from the right, so the left arrow goes on.
    press(page, "ArrowLeft ArrowLeft Shift+ArrowLeft 1 End 2 Home 2 Backspace")
    answer(page, "Enter")
    assert marked(team, queue) == [(5, 13, "person", "דוד המלך"), (14, 15, "place", "😀")]

    press(page, "ArrowRight Shift+ArrowDown 1")
    answer(page, "Enter")
    assert marked(team, queue) == [(1, 23, "person", "👩‍👩‍👧 Ada Lovelace\nsaw")]

    page.goto(f"/queues/{queue.id}/labels/{team.labels(queue)[0].id}")
    assert page.locator(".span-list li").count() == 3

    phone = browse("mia", f"/queues/{queue.id}/review", has_touch=True, is_mobile=True)
    ready(phone)
    phone.touchscreen.tap(*middle_of(phone, "New"))
    phone.touchscreen.tap(*middle_of(phone, "York"))
    phone.get_by_role("button", name="place").tap()
    phone.get_by_role("button", name="Save").tap()
    phone.get_by_text("You are done").wait_for()
    assert marked(team, queue) == [(7, 15, "place", "New York")]


def test_several_questions_are_answered_and_adjudicated_by_keys_alone(
    team, open_queue, browse, visit
):
    topics = {"type": "multi_choice", "name": "topics", "labels": ["a", "b", "c"]}
    more = [{"type": "score", "name": "n", "scale": [0, 100]}, {"type": "text", "name": "why"}]
    routing = {"num_annotators_per_item": 2, "adjudication": {"adjudicator_users": ["mo"]}}
    texts = ["Ada left Paris", "Bo came"]
    queue = open_queue(texts, TONE, SPAN, topics, *more, reviewers=["mia", "max"], **routing)
    page = browse("mia", f"/queues/{queue.id}/review")
    ready(page)

    press(page, "ArrowRight 1 Enter")
    page.get_by_role("alert").filter(has_text="tone: an answer is needed").wait_for()
    press(page, "ArrowDown 2 1 3 ArrowDown 7 5 ArrowDown c u t")
    answer(page, "Control+Enter")
    ada = {"start": 0, "end": 3, "label": "person", "text": "Ada"}
    first = {"tone": "angry", "names": [ada], "topics": ["a", "c"], "n": 75, "why": "cut"}
    assert team.labels(queue)[0].answers == first

    visit("mia").label(queue, q0="calm", q3="0")
    for _ in texts:
        visit("max").label(queue, q0="angry", q3="70")
    page = browse("mo", f"/queues/{queue.id}/resolve")
    assert page.locator(".overlaid .tag").get_attribute("data-tag") == "person · mia"
    answer(page, "s")
    assert case_on(page) == "t1"
    answer(page, "x")
    answer(page, "Enter")
    assert case_on(page) == "t0"
    answer(page, "z")
    answer(page, "End", "2", "Enter")
    paris = {"start": 9, "end": 14, "label": "place", "text": "Paris"}
    resolved = reviewed(team.session, [item.id for item in team.items(queue)])
    assert resolved[0].resolution.answers == first | {"names": [ada, paris]}
    assert resolved[1].resolution.answers["n"] == 70


def test_the_queue_form_adds_questions_and_follows_the_cost(team, browse):
    team.run()
    page = browse("olive", "/projects/default/queues/new?kind=annotation")
    page.get_by_text("20 labels").wait_for()
    page.get_by_role("button", name="Add a question").click()
    page.get_by_label("Its name").fill("tone")
    page.locator("[name=labels_2]").fill("calm\nangry")
    page.locator("[name=per_case]").fill("2")
    page.get_by_text("40 labels").wait_for()
    for name in ("mia", "max"):
        page.locator(f"[name=reviewers][value={name}]").check()
    page.get_by_label("Its name").press("Enter")
    page.get_by_text("correct, tone").wait_for()


def test_selected_words_are_never_saved_as_nothing_to_mark(team, open_queue, browse):
    queue = open_queue(["Ada King left Paris", "Ada King came", ARABIC], SPAN)
    page = browse("mia", f"/queues/{queue.id}/review")
    ready(page)
    page.mouse.click(*middle_of(page, "Paris"))
    page.get_by_role("button", name="Save").click()
    page.get_by_text("“Paris” is selected but has no label").wait_for()
    assert team.labels(queue) == []
    answer(page, "2", "Enter")
    assert marked(team, queue) == [(14, 19, "place", "Paris")]

    press(page, "1")
    page.mouse.click(*middle_of(page, "Ada"))
    page.keyboard.down("Shift")
    page.mouse.click(*middle_of(page, "King"))
    page.keyboard.up("Shift")
    answer(page, "Enter")
    assert marked(team, queue) == [(0, 8, "person", "Ada King")]

    page.mouse.click(*middle_of(page, "New"))
    press(page, "2")
    assert page.locator(".markable mark").all_inner_texts() == ["New"]
    # A mark must not change the order of Latin words in a text that runs from the right.
    assert middle_of(page, "New")[0] < middle_of(page, "York")[0] < middle_of(page, "إلى")[0]
    press(page, "Backspace ArrowRight Enter")
    page.get_by_role("button", name="clear the selection").click()
    # Left on the button that has just been hidden, the focus would swallow Enter.
    assert page.evaluate("document.activeElement.matches('.markable')")
    answer(page, "Enter")
    assert marked(team, queue) == []


def test_no_shortcut_fires_in_a_score_box(team, open_queue, browse):
    queue = open_queue(["Hello"], TONE, {"type": "score", "name": "n", "scale": [0, 100]})
    page = browse("mia", f"/queues/{queue.id}/review")
    ready(page)
    press(page, "1 7 c n r")
    assert page.input_value("input.score") == "7cnr"
    answer(page, "Backspace", "Backspace", "Backspace", "Enter")
    assert team.labels(queue)[0].answers == {"tone": "calm", "n": 7}
