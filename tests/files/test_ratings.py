import io
import json

import pytest

from app.errors import Refusal
from app.files.ratings import read_ratings


def ratings(text, filename="r.csv", **options):
    return read_ratings(io.BytesIO(text.encode()), filename, **options)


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
    assert len(ratings("item,ann,bo,topic\na,1,2,law\n", rater_columns=["ann", "bo"])) == 2


def test_label_studio_annotators_may_be_objects_or_numbers():
    result = [{"from_name": "q", "type": "choices", "value": {"choices": ["Good"]}}]
    annotations = [{"completed_by": by, "result": result} for by in ({"id": 1, "email": "a@x"}, 2)]
    annotations.append({"completed_by": 3, "result": result, "was_cancelled": True})
    text = json.dumps([{"id": 4, "data": {}, "annotations": annotations}])
    assert ratings(text, "r.json") == [("4", "a@x", "Good"), ("4", "2", "Good")]


def test_public_sheets_load_with_no_options(shared_data):
    def load(path):
        return read_ratings(io.BytesIO(path.read_bytes()), path.name)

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
    found = ratings("ann,bo\n1,1\n2,3\n", rater_columns=["ann", "bo"])
    assert [rating.case for rating in found] == ["row 2", "row 2", "row 3", "row 3"]
