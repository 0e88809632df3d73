import io
import json
from html.parser import HTMLParser

import pytest
from sqlalchemy import func, select

from secondread.app.files.records import CaseRecord
from secondread.app.models import Case, Run, Score, Upload

PAGE = "/projects/default/import"
OWN = "id,input,output,error,score.ok,score.stars\na,Q,A,,1,1\nb,Q,A,,0,1\nc,Q,,HTTP 500,,\n"
FOREIGN = "qid,question,answer,grade\na,<b>Q</b>,A,4\nb,Q,A,9\n"


def stored(team, model):
    return team.session.scalar(select(func.count()).select_from(model))


def upload(visitor, text, **form):
    return visitor.post(PAGE, file=(io.BytesIO(text.encode()), "run.csv"), **form)


class Form(HTMLParser):
    """What a browser would send from the preview, were nothing changed."""

    def __init__(self, page):
        super().__init__()
        self.fields = {}
        self.feed(page.text[page.text.index(f'<form method="post" action="{PAGE}/') :])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.action = given["action"]
        elif tag == "select":
            self.select = given["name"]
        elif tag == "option" and "selected" in given:
            self.fields[self.select] = given["value"]
        elif tag == "input" and (given["type"] in ("text", "hidden") or "checked" in given):
            self.fields[given["name"]] = given["value"]

    def send(self, visitor, changes=None):
        fields = {name: value for name, value in self.fields.items() if name != "csrf_token"}
        return visitor.post(self.action, **fields | (changes or {}))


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
    adam = visit("adam")
    page = upload(adam, FOREIGN, name="v1")
    assert "&lt;b&gt;Q" in page.text
    assert "Give their scale" in page.text
    assert Form(page).send(visit("olive")).status_code == 404
    refused = Form(page).send(adam, {"scale-0": "1:5"})
    assert "row 3: " in refused.text
    assert "--off" not in refused.text
    assert Form(refused).send(adam, {"off-scale-missing": "on"}).status_code == 303
    assert team.session.scalar(select(Run)).criterion("grade").mean == 4
    assert stored(team, Upload) == 0


def test_unknown_columns_bring_the_preview_and_are_guessed(team, visit):
    text = "id,input,output,accuracy,err_msg\n1,a,x,1,\n2,b,,0,HTTP 500\n"
    Form(upload(visit("adam"), text, name="v1")).send(visit("adam"))
    run = team.session.scalar(select(Run))
    assert (run.error_count, run.criterion("accuracy").mean) == (1, 1)


def test_the_models_response_is_the_answer_and_ids_can_be_made(team, visit):
    form = Form(upload(visit("adam"), "question,answer,model_response\na,b,c\n", name="v1"))
    assert (form.fields["map-output"], form.fields["map-expected"]) == ("model_response", "answer")
    assert form.send(visit("adam")).status_code == 303
    assert team.session.scalar(select(Case.key)).startswith("case-")


def test_everyday_names_are_guessed_and_a_bare_verdict_is_on_being_correct(team, visit):
    text = "Customer message,Bot reply,Ideal answer,GPT-4 verdict,Tone verdict\na,b,c,Pass,Fail\n"
    text += "d,e,f,N/A,\n"
    fields = Form(upload(visit("adam"), text, name="v1")).fields
    matched = [fields[f"map-{field}"] for field in ("input", "output", "expected")]
    assert matched == ["Customer message", "Bot reply", "Ideal answer"]
    criteria = {fields[f"column-{row}"]: fields[f"criterion-{row}"] for row in (0, 1)}
    assert criteria == {"GPT-4 verdict": "correct", "Tone verdict": "tone_verdict"}


@pytest.mark.parametrize(
    ("other", "field"),
    [("Desired response", "expected"), ("Human response", None), ("Judge output", None)],
)
def test_another_partys_reply_is_not_guessed_to_be_the_answer(team, visit, other, field):
    page = upload(visit("adam"), f"Question,{other},Bot reply\na,b,c\n", name="v1")
    fields = Form(page).fields
    assert fields["map-output"] == "Bot reply"
    assert fields["map-expected"] == (other if field else "")


def test_next_weeks_file_is_matched_as_the_last_but_its_judge_is_asked_again(team, visit):
    adam = visit("adam")
    text = "Frage,Antwort,Note\na,b,4\n"
    chosen = {"map-input": "Frage", "map-output": "Antwort", "column-0": "Note", "scale-0": "1:5"}
    Form(upload(adam, text, name="v1")).send(adam, chosen | {"judge-0": "j", "version-0": "1"})
    form = Form(upload(adam, text, name="v2"))
    assert form.fields.items() >= (chosen | {"name": "v2", "judge-0": "", "version-0": ""}).items()
    assert form.send(adam).status_code == 303
    assert Form(upload(adam, "Frage,Antwort\na,b\n", name="v3")).fields["map-input"] == ""


def test_next_weeks_file_is_grouped_as_the_last_unless_told_otherwise(team, visit):
    adam = visit("adam")
    text = "Frage,Antwort,Kunde\na,b,x\nc,d,x\ne,f,y\n"
    chosen = {"map-input": "Frage", "map-output": "Antwort", "group": "Kunde"}
    Form(upload(adam, text, name="v1", group="")).send(adam, chosen)
    Form(upload(adam, text, name="v2", group="")).send(adam)
    assert team.session.scalars(select(Run.grouped_by)).all() == [["Kunde"], ["Kunde"]]
    assert Form(upload(adam, text, name="v3", group="none")).fields["group"] == "none"


def test_any_number_of_scores_can_be_mapped_with_judges_and_reasons(team, visit):
    adam = visit("adam")
    text = "id,input,output,score.old,judge.old,a,b,c,why\n1,q,x,pass,j,2,3,4,Fine\n"
    page = upload(adam, text, name="v1")
    page = Form(page).send(adam, {"add-score": ""})
    for number, column in enumerate("abc", 1):
        page = Form(page).send(adam, {f"column-{number}": column, "add-score": ""})
    assert stored(team, Run) == 0
    Form(page).send(adam, {"criterion-0": "new", "reason-column-3": "why"})
    run = team.session.scalar(select(Run))
    assert {one.name: one.judge for one in run.criteria} == {"new": "j"} | dict.fromkeys("abc")
    assert set(team.session.scalars(select(Score.reason))) == {None, "Fine"}


def test_a_json_score_can_be_given_its_scale_and_renamed(team, visit):
    record = {"id": 1, "input": "q", "output": "x", "scores": {"q": {"value": 4, "judge": "j"}}}
    file = (io.BytesIO(json.dumps(record).encode()), "run.jsonl")
    form = Form(visit("adam").post(PAGE, file=file, name="v1"))
    form.send(visit("adam"), {"scale-0": "1:5", "criterion-0": "stars"})
    [stars] = team.session.scalar(select(Run)).criteria
    assert (stars.name, stars.scale, stars.judge) == ("stars", [1, 5], "j")


def test_the_page_asks_each_question_and_keeps_the_answers(team, visit):
    adam = visit("adam")
    text = 'id\tinput\tscore.g\toutput\n1\ta\tC\t"Late\n2\tb\tP\t15"\n'
    page = upload(adam, text, name="v1")
    assert "Quotes are part of the text" in page.text
    page = Form(Form(page).send(adam, {"answer-quotes": "text"})).send(adam)
    assert "What do they mean?" in page.text
    assert "--grades" not in page.text
    assert Form(page).send(adam, {"answer-gradesg": "inspect"}).status_code == 303
    assert team.session.scalar(select(Run)).criterion("g").mean == 0.75


def test_the_command_says_what_it_made_up_and_left_out(team, cli, tmp_path):
    (tmp_path / "run.csv").write_text("input,output,score.g,topic\na,x,C,law\nb,y,I,tax\n")
    assert "--grades g=inspect" in cli("import", "run.csv", "--run", "v1").err
    said = cli("import", "run.csv", "--run", "v1", "--grades", "g=inspect").out
    assert all(text in said for text in ("Ids were made", "metadata: 'topic'", "1 pass, 1 fail"))


def test_large_cases_are_written_before_many_are_read(team):
    waiting = []

    def large_cases():
        for number in range(12):
            waiting.append(number - stored(team, Case))
            yield CaseRecord(str(number), "Q", "x" * 900_000)

    assert team.store("v1", large_cases()).case_count == 12
    assert max(waiting) == 2
