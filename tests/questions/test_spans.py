import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondread.app.files.records import CaseRecord
from secondread.app.questions import Shown
from secondread.app.questions.span import Span
from tests.support.team import text_of

QUESTION = Span(name="names", labels=["person", "place", "ns: tag"])
SHOWN = Shown(text='😀 Ada met Adam in "Paris".\nAda left.')


def spans(answer):
    return [tuple(mark.values()) for mark in answer]


def parse(typed):
    return QUESTION.parse([typed if isinstance(typed, str) else json.dumps(typed)], SHOWN)


def test_spans_count_code_points_and_are_stored_sorted_and_once():
    ada = {"start": 2, "end": 5, "label": "Person"}
    answer = parse([{"start": 19, "end": 24, "label": "place", "text": "Paris"}, ada, ada])
    assert spans(answer) == [(2, 5, "person", "Ada"), (19, 24, "place", "Paris")]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("", []),
        ("None", []),
        ("person: Adam", [(10, 14, "person", "Adam")]),
        (" PLACE : “Paris” \r\n\r\n", [(19, 24, "place", "Paris")]),
        ('person: "Ada" at 27', [(27, 30, "person", "Ada")]),
        ("ns: tag: met", [(6, 9, "ns: tag", "met")]),
    ],
)
def test_spans_can_be_typed(typed, expected):
    assert spans(parse(typed)) == expected


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ([{"start": 3, "end": 6, "label": "person", "text": "Ada"}], "is “da ”, not “Ada”"),
        ([{"start": 2, "end": 99, "label": "person"}], "the text has 36 characters"),
        ([{"start": -1, "end": 2, "label": "person"}], "0 <= start < end"),
        ([{"start": 2, "end": 2, "label": "person"}], "0 <= start < end"),
        ([{"start": True, "end": 2.5, "label": "person"}], "whole numbers"),
        ([{"start": 2, "end": 5, "label": "animal"}], "not one of: person, place"),
        ([{"start": 2, "end": 5}], "needs a start, an end and a label"),
        ([{}] * 501, "at most 500"),
        ('[{"start": 2', "not valid JSON"),
        ("person: Ada", "2 times, at 2, 27"),
        ("person: Eve", "not in the text"),
        ('person: ""', "words to mark"),
        ("Adam", "a label, a colon"),
    ],
)
def test_a_wrong_span_is_refused_with_its_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        parse(typed)


def test_spans_cannot_quote_a_long_text_hundreds_of_times():
    typed = json.dumps([{"start": n, "end": 50_000, "label": "place"} for n in range(6)])
    with pytest.raises(ValueError, match="five times over"):
        QUESTION.parse([typed], Shown(text="word " * 10_000))


@given(st.text('ab "\\“”\n\u2028:😀א\0', min_size=1), st.data())
def test_any_answer_survives_being_filled_in_again(text, data):
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    marked = data.draw(st.lists(st.tuples(edges, st.sampled_from(["person", "ns: tag"]))))
    typed = [{"start": start, "end": end, "label": label} for (start, end), label in marked]
    shown = Shown(text=text)
    answer = QUESTION.parse([json.dumps(typed)], shown)
    assert QUESTION.parse(QUESTION.as_given(answer, shown), shown) == answer
    assert len("".join(piece.text for piece in QUESTION.pieces(text, answer))) == len(text)


def test_spans_agree_by_partial_overlap_and_the_majority_stands():
    wide, narrow = parse("person: met Adam\nplace: Paris"), parse("person: Adam")
    assert QUESTION.similarity(wide, narrow) == pytest.approx(2 / 3)
    assert QUESTION.similarity([], []) == 1
    assert QUESTION.consensus([wide, narrow, narrow]) == narrow


def test_spans_are_marked_corrected_and_taken_back_without_javascript(team, visit):
    team.store("texts", [CaseRecord("t", "<b>Ada</b> 😀\r\nin Paris")])
    queue, mia = team.queue("texts", kind="annotation", questions=[QUESTION]), visit("mia")
    item, _ = mia.next_case(queue)
    refused = mia.post(f"/queues/{queue.id}/labels", item=item, q0="place: Rome")
    assert refused.status_code == 422
    assert "“Rome” is not in the text" in refused.text and "place: Rome</textarea>" in refused.text
    assert "<b>Ada" not in refused.text

    mia.label(queue, q0="place: Paris")
    assert spans(team.labels(queue)[0].answers["names"]) == [(16, 21, "place", "Paris")]
    assert 'place: "Paris" at 16' in text_of(mia.post(f"/queues/{queue.id}/undo"))


def test_only_a_queue_with_spans_loads_their_script(team, visit):
    team.run()
    plain, marked = team.queue(), team.queue(kind="annotation", questions=[QUESTION])
    assert "spans.js" not in visit("mia").get(f"/queues/{plain.id}/review").text
    assert "spans.js" in visit("mia").get(f"/queues/{marked.id}/review").text
