import io
import json

import openpyxl
import pytest

from secondread.app.errors import Refusal
from secondread.app.files.rating_records import RatingOptions
from secondread.app.files.ratings import read_ratings


def read(text, filename="r.csv", **options):
    return read_ratings(io.BytesIO(text.encode()), filename, RatingOptions(**options))


def ratings(text, filename="r.csv", **options):
    return read(text, filename, **options).given


def test_long_and_wide_sheets_give_the_same_ratings():
    long = ratings("Rater;Item;Score\nann;a;3,0\nbo;a;2.50\nann;b;\nbo;b;3\n")
    assert long == ratings("item,ann,bo,notes\na,3,2.5,hard\nb,N/A,3,\n")
    assert long == [("a", "ann", "3"), ("a", "bo", "2.5"), ("b", "bo", "3")]


def test_a_verdict_has_one_spelling():
    found = ratings("item,ann,bo\na,PASS,y\nb,0,Can't tell\n")
    assert [rating.value for rating in found] == ["pass", "pass", "fail", "cant_tell"]
    found = ratings("item,ann,bo\na,pass,Ｐ\nb,Partly,partly\n")
    assert [rating.value for rating in found] == ["pass", "pass", "Partly", "Partly"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item,rater,score\na,x,1\na,X,2\n", "row 3: 'x' already rated 'a' in row 2"),
        ("item,rater,score,label\na,x,1,2\n", "any of 'score', 'label'"),
        ("item,ann,bo,topic\na,1,2,law\n", "'topic', with values unlike"),
        ("item,ann,bo\na,1,2\nb,2,2\nTotal,3,4\n", "row 4: 'Total' looks like a summary"),
        ("item,ann,bo\na,1,2\nMean,1,2\nSD,0,0\n", "(?s)row 3: 'Mean' looks.*row 4: 'SD'"),
        ("a,pass,fail\nb,fail,fail\nc,pass,fail\n", "has no header"),
        ("item,ann,bo\na,1,2\nb,2,2\nc,3,three\n", "row 4: 'three' is not a number"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        ratings(text)


def test_named_columns_settle_an_ambiguous_sheet():
    assert len(ratings("item,ann,bo,topic\na,1,2,law\n", raters=["ann", "bo"])) == 2


def test_label_studio_annotators_may_be_objects_or_numbers():
    result = [{"from_name": "q", "type": "choices", "value": {"choices": ["Good"]}}]
    annotations = [{"completed_by": by, "result": result} for by in ({"id": 1, "email": "a@x"}, 2)]
    annotations.append({"completed_by": 3, "result": result, "was_cancelled": True})
    text = json.dumps([{"id": 4, "data": {}, "annotations": annotations}])
    assert ratings(text, "r.json") == [("4", "a@x", "Good"), ("4", "2", "Good")]


def test_public_sheets_load_with_no_options(shared_data):
    def load(path):
        return read_ratings(io.BytesIO(path.read_bytes()), path.name).given

    long, wide = (load(shared_data / f"exports/xlsx/ratings-{n}.xlsx") for n in ("long", "wide"))
    assert len(long) == 1920
    assert sorted(long) == sorted(wide)
    assert len(load(shared_data / "exports/label-studio/choices.json")) == 1
    for path in shared_data.glob("*/*labels.csv"):
        assert len(load(path)) == len(path.read_bytes().splitlines()) - 1


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("id,human,judge\na,1,2\nb,2,2\n", "1222"),
        ("id,question,answer,ann,bo\na,Why?,So.,1,2\nb,How?,Thus.,2,2\n", "1222"),
        ("ann,bo\n1,2\n2,2\n1,1\n", "122211"),
        ("unit,ann,bo,cy\na,1,*,2\nb,.,2,2\n", "1222"),
    ],
)
def test_a_wide_sheet_may_have_a_judge_the_answers_no_ids_or_marks_for_gaps(text, values):
    assert "".join(rating.value for rating in ratings(text)) == values


def test_the_first_column_can_be_named_as_a_raters():
    found = ratings("ann,bo\n1,1\n2,3\n", raters=["ann", "bo"])
    assert [rating.case for rating in found] == ["row 2", "row 2", "row 3", "row 3"]


@pytest.fixture
def agreement(cli, tmp_path):
    def run(content, *flags):
        name = "r.csv" if isinstance(content, str) else "r.json"
        (tmp_path / name).write_text(content if name == "r.csv" else json.dumps(content))
        return cli("agreement", name, *flags)

    return run


def report(agreement, content, *flags):
    return json.loads(agreement(content, "--json", *flags).out)


def values(text, **options):
    return " ".join(rating.value for rating in ratings(f"item,ann,bo\n{text}", **options))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1,EU,NA\n2,APAC,EU", {}, "EU NA APAC EU"),
        ("1,EU,NA\n2,APAC,EU", {"missing": ["na"]}, "EU APAC EU"),
        ("1,good,NA\n2,bad,good", {}, "good bad good"),
        ("1,good,NA\n2,bad,good", {"labels": ["NA"]}, "good NA bad good"),
        ("1,mild,None\n2,mild,mild", {}, "mild None mild mild"),
        ("1,Yes,Unsure\n2,No,y\n3,Yes,can't tell", {}, "Yes Unsure No Yes Yes cant_tell"),
        ("1,Y,P\n2,N,Y", {}, "Y P N Y"),
        ("1,P,C\n2,F,P", {}, "pass cant_tell fail pass"),
        ("1,A,C\n2,B,A", {}, "A C B A"),
        ("1,pass,unsure\n2,fail,pass", {}, "pass cant_tell fail pass"),
        ("1,pass,unsure\n2,fail,pass", {"labels": ["unsure"]}, "pass unsure fail pass"),
        ("1,3,9\n2,2,2", {"missing": ["9"]}, "3 2 2"),
    ],
)
def test_a_word_is_a_label_or_a_gap_by_the_words_beside_it(text, options, expected):
    assert values(text, **options) == expected


def test_the_report_says_what_was_read_and_left_out(agreement):
    said = agreement(
        "item,ann,bo,Gold label\n1,Yes,N/A,No\n2,y,Unsure,No\n3,Yes,?,No\n4,No,No,No\n"
    ).out
    for sentence in (
        "Columns left out: 'Gold label'.",
        "Read as no rating: 'N/A' (1). To count a word as a label, add --label WORD.",
        "Read as can't tell: '?' (1).",
        "Read as a label: 'Unsure' (1).",
        "Read 'y' as 'Yes'.",
        "Raters: 'ann', 'bo'.",
    ):
        assert sentence in said


@pytest.mark.parametrize("extra", ["gold", "answer_key", "GroundTruth", "Final verdict", "mode"])
def test_a_key_or_summary_is_no_rater_unless_named(extra):
    text = f"item,ann,Max,{extra}\n1,1,2,1\n2,2,2,2\n"
    assert {rating.rater for rating in ratings(text)} == {"ann", "Max"}
    assert {rating.rater for rating in ratings(text, raters=["ann", extra])} == {"ann", extra}


@pytest.mark.parametrize(
    "text",
    [
        "item,tone_ann,tone_bo,fit_ann,fit_bo\n1,1,2,4,5\n",
        "item,Ann (tone),Ann (fit),Bo (tone),Bo (fit)\n1,1,4,2,5\n",
        "item,tone1,tone2,fit1,fit2\n1,1,2,4,5\n",
        "item,rater,criterion,score\n1,ann,tone,1\n1,bo,tone,2\n2,ann,fit,4\n2,bo,fit,5\n",
        "item,rater,question,score\n1,ann,tone,1\n1,bo,tone,2\n1,cy,fit,4\n",
    ],
)
def test_questions_are_never_pooled(text):
    with pytest.raises(Refusal, match="--question"):
        ratings(text)
    assert [rating.value for rating in ratings(text, question="Tone")] == ["1", "2"]


def test_raters_may_be_rows():
    rows = ",a,b,c,mean\nann,1,2,3,2\nbo,1,2,2,1.7\n"
    with pytest.raises(Refusal, match="--transpose"):
        ratings(f"name{rows}")
    upright = sorted(ratings("item,ann,bo\na,1,1\nb,2,2\nc,3,2\n"))
    assert sorted(ratings(f"name{rows}gold,1,2,3,2\n", transpose=True)) == upright
    assert sorted(ratings(f"rater{rows}")) == upright


@pytest.mark.parametrize("first", ["doc", "item"])
def test_a_case_may_take_several_columns(first):
    text = f"{first},system,rater,value\n1,x,ann,1\n1,x,bo,1\n1,y,ann,2\n2,x,ann,3\n"
    with pytest.raises(Refusal, match=rf"--case-column {first}\+system"):
        ratings(text)
    found = ratings(text, case_column=f"{first}+system")
    assert [rating.case for rating in found] == ["1/x", "1/x", "1/y", "2/x"]


def test_raters_of_a_long_sheet_can_be_picked():
    text = "item,rater,value\n1,ann,1\n1,bo,2\n1,key,3\n"
    assert [rating.value for rating in ratings(text, raters=["Ann", "bo"])] == ["1", "2"]
    with pytest.raises(Refusal, match="no rater 'cy'"):
        ratings(text, raters=["ann", "cy"])


def test_a_worksheet_can_be_picked(cli, tmp_path):
    book = openpyxl.Workbook()
    for name, cases in (("March", 2), ("April", 3)):
        sheet = book.create_sheet(name)
        for row in [["item", "ann", "bo"], *([n, n, n] for n in range(cases))]:
            sheet.append(row)
    book.save(tmp_path / "r.xlsx")
    assert "--sheet" in cli("agreement", "r.xlsx").err
    assert "on 3 cases" in cli("agreement", "r.xlsx", "--sheet", "april").out


def task(number, kind, *by_annotator, annotators=(1, 2), text="ab cd"):
    annotations = [
        {
            "completed_by": by,
            "result": [{"from_name": "q", "type": kind, "value": one} for one in results],
        }
        for by, results in zip(annotators, by_annotator, strict=True)
    ]
    return {"id": number, "data": {"title": "A title", "body": text}, "annotations": annotations}


def span(start, end):
    return {"start": start, "end": end, "text": "ab cd"[start:end], "labels": ["x"]}


def test_label_studio_spans_are_compared_over_characters(agreement):
    found = report(agreement, [task(1, "labels", [span(0, 2)], [span(0, 3)])])
    # One of five characters differs, and half of the ten marks are x.
    assert found["alpha"]["estimate"] == pytest.approx(1 - 9 * 2 / (2 * 5 * 5))
    outside = task(1, "labels", [span(0, 2)], [span(0, 3) | {"end": 90}])
    assert "task '1': the spans of annotator '2'" in agreement([outside]).err


def test_every_region_and_choice_of_label_studio_counts(agreement):
    def regions(*choices):
        return [{"start": n, "end": n + 1, "choices": [one]} for n, one in enumerate(choices)]

    found = report(agreement, [task(1, "choices", regions("x", "x"), regions("x", "y"))])
    assert (found["labels"], found["pair_agreement"]["estimate"]) == (4, 0.5)
    found = report(agreement, [task(1, "choices", [{"choices": ["x", "y"]}], [{"choices": ["x"]}])])
    assert (found["level"], found["measures"]["jaccard"]["value"]) == ("masi", 0.5)


def test_label_studio_refusals_name_what_is_wrong(agreement):
    good = [{"choices": ["Good"]}]
    said = agreement([task(7, "choices", good, good, annotators=(3, 3))]).err
    assert "task '7' has two answers by annotator '3'" in said
    boxes = [{"x": 1, "y": 2, "rectanglelabels": ["cat"]}]
    assert "holds 'rectanglelabels'" in agreement([task(1, "rectanglelabels", boxes, boxes)]).err
