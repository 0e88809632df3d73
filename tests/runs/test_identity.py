"""Labels, samples and keys count only for a case that a reviewer would be shown the same."""

import pytest

from secondread.app.files.records import CaseRecord
from secondread.app.labels.blind_viewers import blindfold_of
from secondread.app.queues.blindfold import Blindfold
from secondread.app.results.agreement.key_accuracy import reviewer_accuracy
from secondread.app.review.keys import open_keyring
from secondread.app.runs.case_filter import CaseFilter, page_of_cases
from secondread.app.runs.stored_cases import as_record

POLICY = """
metrics: [{id: people, type: human_rate, criterion: correct}]
rules: [{id: good, metric: people, min: 0.75}]
"""
OTHERWISE = [
    {"expected": "Rome"},
    {"expected": None},
    {"context": ["Rome is the capital."]},
    {"steps": [{"tool": "atlas", "result": "Rome"}]},
]


def paris(team, name, **shown):
    shown = {"expected": "Paris", **shown}
    return team.store(name, [CaseRecord(f"c{n}", f"Q{n}", "Paris", **shown) for n in range(30)])


def cases_of(team, run, **wanted):
    return page_of_cases(team.session, run, CaseFilter(**wanted).conditions(run)).cases


@pytest.mark.parametrize("shown", OTHERWISE, ids=str)
def test_labels_count_for_no_case_that_is_shown_otherwise(team, shown):
    paris(team, "v1")
    team.label(team.queue(sample=30), "mia", "pass")
    again, other = paris(team, "again", metadata={"day": 2}), paris(team, "other", **shown)

    assert team.gate(again, POLICY).decision == "PASS"
    assert len(cases_of(team, again, show="labelled")) == 30
    assert team.gate(other, POLICY).rules[0].reason == "nothing_observed"
    assert cases_of(team, other, show="labelled") == []


def test_a_cases_page_lists_only_its_own_labels(team, visit):
    paris(team, "v1")
    team.label(team.queue(sample=30, name="First reading"), "mia", "pass")
    paris(team, "other", expected="Rome")
    olive = visit("olive")
    assert "/queues/1" in olive.get("/projects/default/runs/v1/cases/0").text
    other = olive.get("/projects/default/runs/other/cases/0")
    assert other.status_code == 200
    assert "/queues/1" not in other.text


def test_a_key_marks_no_label_that_was_given_under_another_expected_answer(team):
    paris(team, "v1")
    paris(team, "other", expected="Rome")
    first, other = team.queue(sample=30), team.queue("other", sample=30, reviewers=["max"])
    olive = team.accounts["olive"]
    keyrings = [
        open_keyring(team.session, q, "correct", olive, Blindfold()) for q in (first, other)
    ]
    keyrings[0].set(team.item(first, "c1"), "pass")
    assert team.session.scalars(keyrings[1].keyed_items()).all() == []

    keyrings[1].set(team.item(other, "c1"), "fail")
    team.label(first, "mia", "pass")
    team.label(other, "max", "fail")
    rows = reviewer_accuracy(team.session, team.project, olive, Blindfold())
    assert [(row.overall.matched, row.overall.missed) for row in rows] == [(1, 0), (1, 0)]


@pytest.mark.parametrize("begun", [False, True])
def test_an_answer_stays_hidden_under_another_expected_answer(team, begun):
    paris(team, "v1")
    other = paris(team, "other", expected="Rome")
    queue = team.queue(sample=10, reviewers=["adam"])
    if begun:
        team.label(queue, "adam", "pass", only=[team.items(queue)[0].case_key])
    blindfold = blindfold_of(team.session, team.accounts["adam"])

    assert blindfold.hides_figures(other)
    hidden = [case for case in cases_of(team, other) if blindfold.hides_case(team.session, case)]
    assert len(hidden) == (10 if begun else 30)


def test_context_and_steps_are_stored(team):
    shown = {"context": [{"id": "kb-7", "text": "Returns"}], "steps": [{"tool": "find_order"}]}
    run = paris(team, "v1", **shown)
    record = as_record(run, cases_of(team, run)[0], {})
    assert {"context": record.context, "steps": record.steps} == shown
