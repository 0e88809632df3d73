import re

import pytest
from sqlalchemy import func, select

from secondread.app.errors import Refusal
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.models import Case, Run
from secondread.app.runs import case_filter, store


def listed(visitor, **query):
    page = visitor.get("/projects/default/runs/v1", query_string=query)
    assert page.status_code == 200
    return re.findall(r'/cases/\d+" dir="auto">([^<]+)<', page.text)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"text": "ANSWER 11"}, ["c11"]),
        ({"text": "HTTP"}, ["c3"]),
        ({"text": "%"}, []),
        ({"show": "fail"}, ["c0", "c4", "c8"]),
        ({"show": "error"}, ["c3"]),
        ({"show": "unscored"}, ["c5"]),
        ({"show": "pass", "field": "domain", "value": "a"}, ["c2", "c6", "c10"]),
        ({"show": "labelled"}, ["c1"]),
    ],
)
def test_runs_page_searches_and_filters(team, visit, query, expected):
    team.run(size=12, judge=lambda n: None if n == 5 else n % 4 != 0, errors=(3,))
    team.label(team.queue(), "mia", "pass", only=["c1"])
    assert listed(visit("olive"), **query) == expected


def test_search_reads_a_long_run_a_stretch_at_a_time(team, visit, monkeypatch):
    monkeypatch.setattr(case_filter, "SCAN_WINDOW", 10)
    team.run(size=25)
    found = [listed(visit("olive"), text="Answer 2", start=start) for start in (0, 10, 20)]
    assert found == [["c2"], [], ["c20", "c21", "c22", "c23", "c24"]]
    assert "start=10" in visit("olive").get("/projects/default/runs/v1?text=nothing").text


def test_digest_is_of_the_answers_whatever_their_order_scores_or_name(team):
    cases = [CaseRecord(f"c{n}", {"a": n, "b": 1}, f"Line\r\n{n}") for n in range(5)]
    scores = {"correct": ScoreRecord(True)}
    again = [CaseRecord(f"c{n}", {"b": 1, "a": n}, f"Line\n{n}", scores=scores) for n in range(5)]
    changed = [*cases[:4], CaseRecord("c4", cases[4].input, "Other")]
    first = team.store("first", cases)
    assert team.store("again", again[::-1]).digest == first.digest
    assert team.store("changed", changed).digest != first.digest


def test_refusal_late_in_a_long_import_leaves_nothing(team, monkeypatch):
    monkeypatch.setattr(store, "BATCH", 3)

    def cases():
        yield from (
            CaseRecord(f"c{n}", "q", "a", scores={"x": ScoreRecord(1.0)}) for n in range(10)
        )
        raise Refusal("Line 11 is broken.")

    with pytest.raises(Refusal):
        team.store("v1", cases())
    assert [team.session.scalar(select(func.count()).select_from(t)) for t in (Run, Case)] == [0, 0]


def test_finished_run_cannot_be_replaced(team):
    team.run()
    with pytest.raises(Refusal, match="cannot change"):
        team.run()


def test_error_is_never_scored_and_an_empty_string_is_an_answer(team):
    fails = {"correct": ScoreRecord(False)}
    cases = [
        CaseRecord("a", "q", error="Timeout", scores=fails),
        CaseRecord("b", "q", "", scores=fails),
    ]
    run = team.store("v1", cases)
    assert (run.answered_count, run.error_count, run.criteria[0].scored_count) == (1, 1, 1)


def test_criterion_is_a_models_unless_every_score_is_declared_deterministic(team):
    scores = [ScoreRecord(True, deterministic=True), ScoreRecord(True, "gpt", "1")]
    cases = [CaseRecord(str(n), "q", "a", scores={"x": score}) for n, score in enumerate(scores)]
    (criterion,) = team.store("v1", cases).criteria
    assert (criterion.deterministic, criterion.judge_version) == (False, None)
