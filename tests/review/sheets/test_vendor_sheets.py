import io
from collections import Counter
from pathlib import Path

import pytest
from openpyxl import load_workbook
from pydantic import ValidationError
from sqlalchemy import select

from secondread.app.errors import Conflict
from secondread.app.files.records import CaseRecord
from secondread.app.models import Item, Label, Upload
from secondread.app.review.sheets.vendor_uploads import check_returned
from tests.review.test_keys import accuracy_rows, set_keys
from tests.support.sheets import filled, number_of_row, write_rows
from tests.support.team import value_of

TWO, THREE = ["ann", "bob"], ["ann", "bob", "cy"]
FOUR_COLUMNS = ["case_id", "annotator", "value", "note"]


def answers(team, queue):
    return {
        (label.item.case_key, label.reviewer.name): label.answers for label in team.labels(queue)
    }


def test_a_sheet_has_a_row_per_case_and_annotator_and_no_verdict(team, download):
    team.run()
    queue = team.queue(sample=5, vendor_annotators=TWO)
    rows = download(queue)
    assert [(row["case_id"], row["annotator"]) for row in rows] == [
        (item.case_key, name) for item in team.items(queue) for name in TWO
    ]
    assert list(rows[0]) == [
        *FOUR_COLUMNS[:2],
        "input",
        "expected",
        "answer",
        *FOUR_COLUMNS[2:],
        "row_id",
    ]
    assert rows[0]["answer"] == f"Answer {number_of_row(rows[0])} of v1"
    assert not any(word in str(rows) for word in ("judgy", "Reason", "pass", "fail"))
    assert queue.shown_at
    assert download(queue, "--annotator", "BOB") == rows[1::2]


def test_the_workbook_has_drop_downs_a_rubric_and_no_formula(team, cli):
    team.store("v1", [CaseRecord("007", "=1+1", "@SUM(A1)\x1b[2J")])
    queue = team.queue(vendor_annotators=TWO, scale=[1, 3], rubric="Be fair.")
    assert cli("queue", "sheet", queue.id, "-o", "out.xlsx").code == 0
    book = load_workbook("out.xlsx")
    cases = book["Cases"]
    assert [cell.value for cell in cases[2]][:5] == ["007", "ann", "=1+1", None, "@SUM(A1)␛[2J"]
    assert (cases.freeze_panes, cases["C2"].data_type, cases["E2"].alignment.wrap_text) == (
        "A2",
        "s",
        True,
    )
    [drop_down] = cases.data_validations.dataValidation
    assert (drop_down.formula1, "F2" in drop_down) == ('"1,2,3,can\'t tell"', True)
    assert "Be fair." in [cell.value for cell in book["Rubric"]["A"]]


@pytest.mark.parametrize("columns", [None, FOUR_COLUMNS])
def test_blank_rows_are_counted_and_come_back_as_the_remaining_sheet(
    team, download, upload, columns
):
    team.run()
    queue = team.queue(sample=5, vendor_annotators=TWO)
    rows = download(queue)
    done = upload(queue, filled(rows[:7], " Pass ") + rows[7:], columns=columns)
    assert (done.code, "Added 7 labels, skipping 3 rows" in done.out) == (0, True)
    assert download(queue) == rows[7:]
    assert {label.recorded_by_id for label in team.labels(queue)} == {team.accounts["adam"].id}
    assert upload(queue, filled(rows[7:], "p")).code == 0
    assert {value_of(item) for item in team.items(queue)} == {1}
    assert download(queue) == []


def test_one_refusal_lists_every_problem_by_row_and_stores_nothing(team, download, upload):
    team.run()
    queue = team.queue(sample=6, vendor_annotators=TWO, criterion="stars", scale=[1, 5])
    rows = filled(download(queue), "3")
    assert upload(queue, rows[:1]).code == 0
    undrawn = min({f"c{n}" for n in range(20)} - {row["case_id"] for row in rows})
    rows[0]["value"] = "4"
    rows[2]["case_id"], rows[3]["annotator"], rows[4]["value"] = undrawn, "eve", "6"
    rows[5] |= {"annotator": "", "value": "good"}
    rows[6]["note"] = "x" * 20_001
    done = upload(queue, [*rows, rows[7]], columns=FOUR_COLUMNS)
    problems = done.err.splitlines()[1:]
    expected = [
        (2, "is final"), (4, "did not draw"), (5, "no annotator 'eve'"),
        (6, "off the scale"), (7, "annotator is empty"), (7, "not a number"), (8, "note"),
        (14, "second verdict"),
    ]  # fmt: skip
    assert (done.code, len(problems)) == (2, len(expected))
    for problem, (row, cause) in zip(problems, expected, strict=True):
        assert problem.startswith(f"  row {row}: ")
        assert cause in problem
    assert len(team.labels(queue)) == len(team.session.scalars(select(Upload)).all()) == 1


def test_a_sheet_of_another_queue_or_with_no_labels_is_refused(team, download, upload):
    team.run()
    one, other = (team.queue(vendor_annotators=TWO) for _ in range(2))
    rows = download(one)
    assert f"sheet of queue {one.id}" in upload(other, filled(rows, "pass")).err
    assert "has no labels" in upload(one, rows).err
    assert "another queue" in upload(other, filled([rows[0], download(other)[1]], "pass")).err
    assert upload(team.queue(), filled(rows, "pass"), columns=FOUR_COLUMNS).code == 2
    assert not team.session.scalars(select(Label)).all()


def test_preferences_are_stored_against_the_runs_whatever_order_a_row_showed(
    team, download, upload
):
    team.run("v1", says="old"), team.run("v2", says="new")
    queue = team.queue("v2", baseline="v1", vendor_annotators=TWO)
    rows = filled(download(queue), lambda row: "A" if "new" in row["answer_a"] else "B")
    orders = {name: [row["value"] for row in rows if row["annotator"] == name] for name in TWO}
    assert orders["ann"] != orders["bob"]
    assert not any(word in str(rows) for word in ("v1", "v2", "baseline", "candidate"))
    assert upload(queue, rows[::-1]).code == 0
    assert {one["correct"] for one in answers(team, queue).values()} == {"candidate"}
    assert {
        (one.item.case_key, one.reviewer.name) for one in team.labels(queue) if one.candidate_first
    } == {(row["case_id"], row["annotator"]) for row in rows if row["value"] == "A"}


@pytest.mark.parametrize("column", ["case_id", "annotator", "row_id"])
def test_a_row_whose_parts_no_longer_belong_together_is_refused(team, download, upload, column):
    team.run("v1"), team.run("v2")
    queue = team.queue("v2", baseline="v1", vendor_annotators=TWO)
    rows = filled(download(queue), "A")
    assert "row 2: its" in upload(queue, [{**rows[0], column: rows[3][column]}]).err
    assert "has no row_id" in upload(queue, rows, columns=FOUR_COLUMNS).err
    assert not team.labels(queue)


def test_paired_verdicts_are_read_as_people_type_them(team, download, upload):
    team.run("v1", says="old"), team.run("v2", says="new")
    queue = team.queue("v2", baseline="v1", question="paired_verdict", vendor_annotators=TWO)
    forms = ["A {a} / B {b}", "b: {b}, a: {a}", "{a}/{b}", "{a[0]}{b[0]}"]

    def verdicts(row):
        a, b = ("pass", "fail") if "new" in row["answer_a"] else ("fail", "pass")
        return forms[number_of_row(row) % 4].format(a=a, b=b)

    rows = download(queue)
    assert "a verdict on each answer" in upload(queue, filled(rows, "pass")).err
    assert upload(queue, filled(rows, verdicts)).code == 0
    assert {value_of(item) for item in team.items(queue)} == {1}


def test_a_flagged_sheet_has_the_judges_fails(team, download, upload):
    team.run(size=8)
    queue = team.queue(kind="flagged", vendor_annotators=["ann"])
    rows = download(queue)
    assert [row["case_id"] for row in rows] == ["c0", "c4"]
    assert upload(queue, filled(rows, "pass")).code == 0
    assert [item.state for item in team.items(queue)] == ["settled"] * 2


def test_several_questions_take_a_column_each_and_spans_are_refused(team, download, upload):
    team.run(size=2)
    questions = [
        {"type": "choice", "name": "tone", "labels": ["Warm", "Cold"]},
        {"type": "multi_choice", "name": "flaws", "labels": ["long", "rude"]},
        {"type": "text", "name": "better"},
    ]
    settings = {"kind": "annotation", "vendor_annotators": ["ann"]}
    queue = team.queue(questions=questions, **settings)
    first, second = download(queue)
    first |= {"value.tone": "warm", "value.flaws": "rude; long", "value.better": "Hi"}
    second |= {"value.tone": "Cold"}
    assert "row 3: value.flaws: an answer is needed" in upload(queue, [first, second]).err
    assert upload(queue, [first, second | {"value.flaws": "none"}]).code == 0
    assert list(answers(team, queue).values()) == [
        {"tone": "Warm", "flaws": ["long", "rude"], "better": "Hi"},
        {"tone": "Cold", "flaws": [], "better": None},
    ]
    with pytest.raises(ValidationError, match="cannot carry spans"):
        team.queue(questions=[{"type": "span", "name": "errors", "labels": ["x"]}], **settings)


def test_a_case_resolved_while_a_sheet_was_out_does_not_refuse_it(team, download, upload):
    team.run(size=2)
    queue = team.queue(vendor_annotators=THREE)
    ann, bob, cy = (download(queue, "--annotator", name) for name in THREE)
    assert upload(queue, filled(ann, "pass") + filled(bob, "fail")).code == 0
    team.resolve(queue, "c0", "fail")
    assert upload(queue, filled(cy, "pass")).code == 0
    assert (team.item(queue, "c0").state, value_of(team.item(queue, "c0"))) == ("resolved", 0)


def test_labels_that_arrive_between_check_and_commit_are_taken_into_account(team, download):
    team.run(size=2)
    queue = team.queue(vendor_annotators=TWO)
    path = write_rows(Path("ann.csv"), filled(download(queue, "--annotator", "ann"), "pass"))
    with team.workspace.session() as session:
        stream, own = io.BytesIO(path.read_bytes()), session.merge(queue)
        first, second = (check_returned(session, own, stream, "ann.csv") for _ in range(2))
        team.label(queue, "bob", "fail")
        first.batch.store()
        session.commit()
        with pytest.raises(Conflict):
            second.batch.store()
    assert [item.state for item in team.items(queue)] == ["split"] * 2
    assert (queue.label_count, queue.wanted) == (4, 0)


def test_a_sheet_leaves_the_queue_as_the_same_labels_one_by_one_would(team, download, upload):
    team.run(size=30)
    coverage = {"default": 2, "min": 1, "adaptive": {"boost_to": 3}}
    settings = {"kind": "annotation", "num_annotators_per_item": coverage}
    by_sheet, by_hand = (team.queue(vendor_annotators=THREE, **settings) for _ in range(2))

    def verdict(row):
        return "fail" if row["annotator"] == "bob" and number_of_row(row) % 2 else "pass"

    sizes = []
    while rows := filled(download(by_sheet), verdict):
        sizes.append(len(rows))
        assert upload(by_sheet, rows).code == 0
        for row in rows:
            team.label(by_hand, row["annotator"], row["value"], only=[row["case_id"]])
    assert (sizes[0], len(sizes)) == (60, 2)

    def state(queue):
        names = set(Item.__table__.columns.keys()) - {"id", "queue_id"}
        items = [{name: getattr(item, name) for name in names} for item in team.items(queue)]
        boosts = Counter((one.reviewer.name, one.from_boost) for one in team.labels(queue))
        return items, boosts, queue.label_count, [one.labelled for one in queue.reviewers]

    assert state(by_sheet) == state(by_hand)


def test_writing_a_sheet_again_keeps_one_that_was_filled_in(team, download, tmp_path):
    team.run()
    queue = team.queue(vendor_annotators=TWO)
    before = write_rows(tmp_path / "out.csv", filled(download(queue), "pass")).read_text()
    download(queue), download(queue)
    assert sorted(path.name for path in tmp_path.glob("out*")) == ["out.1.csv", "out.csv"]
    assert (tmp_path / "out.1.csv").read_text() == before


def test_a_sheets_annotators_are_measured_against_keys_set_before_it_went_out(
    team, download, upload
):
    team.run(size=4)
    queue = team.queue(vendor_annotators=["Ana", "Ivo"])
    set_keys(team, queue, c0="pass", c1="fail", c2="fail")
    rows = filled(download(queue), lambda row: "pass" if row["annotator"] == "Ana" else "fail")
    assert upload(queue, rows).code == 0
    found = {row.name: (row.from_vendor, row.overall.matched) for row in accuracy_rows(team)}
    assert found == {"Ana": (True, 1), "Ivo": (True, 2)}
