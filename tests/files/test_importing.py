import io
import json
import re

from sqlalchemy import func, select

from app.models import Case, Run, Upload

PAGE = "/projects/default/import"
OWN = "id,input,output,error,score.ok,score.stars\na,Q,A,,1,1\nb,Q,A,,0,1\nc,Q,,HTTP 500,,\n"
FOREIGN = "qid,question,answer,grade\na,<b>Q</b>,A,4\nb,Q,A,9\n"
MAPPED = {"map-id": "qid", "map-input": "question", "map-output": "answer", "column-0": "grade"}


def stored(team, model):
    return team.session.scalar(select(func.count()).select_from(model))


def upload(visitor, text, **form):
    return visitor.post(PAGE, file=(io.BytesIO(text.encode()), "run.csv"), **form)


def test_flags_declare_what_the_file_does_not(team, cli, tmp_path):
    (tmp_path / "run.csv").write_text(OWN)
    flags = ["--deterministic", "ok", "--scale", "stars=1:5", "--judge", "stars=j", "--json"]
    [run] = json.loads(cli("import", "run.csv", "--run", "v1", *flags).out)["runs"]
    ok, stars = run["criteria"]
    assert (run["cases"], run["errors"]) == (3, 1)
    assert (ok["numeric"], ok["deterministic"], ok["mean"]) == (False, True, 0.5)
    assert (stars["numeric"], stars["scale"], stars["judge"]) == (True, [1, 5], "j")


def test_a_bad_row_late_in_a_file_stores_nothing(team, cli, tmp_path):
    rows = "".join(f"{number},Q,A\n" for number in [*range(2500), 7])
    (tmp_path / "run.csv").write_text("id,input,output\n" + rows)
    result = cli("import", "run.csv", "--run", "v1")
    assert result.code == 2
    assert "row 2502: the id '7' is already used in row 9" in result.err
    assert stored(team, Run) == stored(team, Case) == 0


def test_a_file_of_several_runs_is_stored_whole_or_not_at_all(team, cli, tmp_path):
    sample = {"doc_id": 0, "doc": {"q": "Q"}, "filtered_resps": ["A"], "acc": 1}
    (tmp_path / "s.jsonl").write_text("\n".join(json.dumps(sample | {"filter": n}) for n in "ab"))
    (tmp_path / "run.csv").write_text(OWN)
    assert cli("import", "run.csv", "--run", "v1-b").code == 0
    assert cli("import", "s.jsonl", "--run", "v1").code == 2
    assert cli("import", "s.jsonl", "--run", "v2", "--from", "lm-eval").code == 0
    assert set(team.session.scalars(select(Run.name))) == {"v1-b", "v2-a", "v2-b"}


def test_our_own_format_imports_straight_away(team, visit):
    assert upload(visit("adam"), OWN, name="v1").location == "/projects/default/runs/v1"
    assert (stored(team, Case), stored(team, Upload)) == (3, 0)


def test_a_member_cannot_import(team, visit):
    assert upload(visit("mia"), OWN, name="v1").status_code == 403


def test_a_refused_file_lists_its_problems_and_keeps_the_form(team, visit):
    page = upload(visit("adam"), OWN + "a,Q,A\n,Q,A\n", name="my run")
    assert page.status_code == 422
    assert all(text in page.text for text in ("row 5: ", "row 6: ", 'value="my run"'))


def test_other_columns_are_matched_on_a_preview(team, visit):
    page = upload(visit("adam"), FOREIGN, name="v1").text
    assert "&lt;b&gt;Q" in page
    assert '<option value="question" selected>' in page
    action, form = re.search(rf"{PAGE}/\d+", page)[0], {"name": "v1", **MAPPED}
    assert visit("olive").post(action, **form).status_code == 404
    refused = visit("adam").post(action, **form, **{"scale-0": "1:5"})
    assert "row 3: " in refused.text
    assert 'value="1:5"' in refused.text
    assert visit("adam").post(action, **form, **{"scale-0": "0:10"}).status_code == 303
    assert team.session.scalar(select(Run)).criterion("grade").mean == 6.5
    assert stored(team, Upload) == 0
