import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import func, select

from secondread.app.config import Config
from secondread.app.models import Case, Queue, Run
from secondread.app.queues.settings import settings_of
from secondread.app.web import create_app
from secondread.app.workspace import Workspace
from tests.support import servers
from tests.support.team import Visitor, text_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "heterogeneous-coverage"
RADIO = {"annotation_type": "radio", "name": "tone", "labels": ["yes", "no"]}
CONFIG = {
    "annotation_task_name": "Tone / pilot",
    "data_files": ["a.jsonl"],
    "item_properties": {"id_key": "uid", "text_key": "body"},
    "annotation_schemes": [RADIO],
    "user_config": {"users": ["mia", "max@example.org", "ghost"]},
}
FILES = {
    "a.jsonl": '{"uid": 1, "body": "One", "domain": "x", "error": "a field like any other"}\n',
    "b.json": '[{"uid": "2", "body": "Two", "domain": "x"}]',
    "c.csv": "\ufeffUID;Body;Domain\r\n3;Thrée;y\r\n",
    "d.tsv": "uid\tbody\tdomain\n4\tFour\ty\n",
    "again.csv": "uid,body\n1,Again\n",
    "blank.csv": "uid,body\n8,Eight\n9,\n",
}


@pytest.fixture
def potato(team, cli, tmp_path):
    folder = tmp_path / "task"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_bytes(text.encode())

    def run(*options, **settings):
        (folder / "config.yaml").write_text(json.dumps(CONFIG | settings))
        result = cli("potato", "task/config.yaml", "--as", "olive", "--json", *options)
        result.opened = json.loads(result.out) if result.code == 0 else None
        return result

    return run


def reviewers(result):
    return [one["name"] for one in result.opened["reviewers"]]


def test_a_project_becomes_a_data_set_and_a_queue(team, potato):
    overlap = {"fraction": 0.5, "count": 2, "stratify_by": "domain"}
    result = potato(
        data_files=["a.jsonl", "b.json", {"path": "c.csv"}, "d.tsv"],
        num_annotators_per_item={"overlap_sample": overlap},
        adjudication={"enabled": True, "adjudicator_users": ["admin", "mo"], "show_all_items": 1},
        annotation_schemes=[RADIO | {"horizontal": True}],
        max_annotations_per_user=5,
        port=8000,
    )
    opened = result.opened
    assert (opened["run"], opened["cases"], opened["labels_due"]) == ("Tone - pilot", 4, 6)
    assert {one["name"]: one["quota"] for one in opened["reviewers"]} == {"mia": 5, "max": 5}
    unused = ["port", "annotation_schemes[0].horizontal", "adjudication.show_all_items"]
    assert opened["unused"] == unused
    assert "ghost, who will not review" in result.err and "admin, who will not adjud" in result.err
    cases = team.session.scalars(select(Case).order_by(Case.position)).all()
    assert [case.input for case in cases] == ["One", "Two", "Thrée", "Four"]
    assert [(case.fields["domain"], case.error) for case in cases] == [(x, None) for x in "xxyy"]


def test_each_scheme_becomes_the_question_that_fits(team, potato, visit):
    labels = [{"name": "a", "tooltip": "First", "key_value": "q"}, True, "Can't tell"]
    schemes = {
        "radio": {"labels": labels},
        "multiselect": {"labels": [1, 2]},
        "span": {"labels": ["a"]},
        "likert": {"size": 7, "min_label": "Bad", "max_label": "Good"},
        "slider": {"min_value": -10, "max_value": 10},
        "number": {},
        "text": {"labels": ["first", "second"]},
    }
    asked = [{"annotation_type": kind, "name": kind, **more} for kind, more in schemes.items()]
    assert "text: its labels are not used" in potato(annotation_schemes=asked).err
    queue = team.session.scalar(select(Queue))
    radio = settings_of(queue).question
    assert [(one.value, one.key) for one in radio.options] == [("a", "q"), ("true", "1")]
    given = ["a", "2", "a: One", "7", "-3", "1234.5", "Fine"]
    visit("mia").label(queue, **{f"q{number}": text for number, text in enumerate(given)})
    one = [{"start": 0, "end": 3, "label": "a", "text": "One"}]
    assert list(team.labels(queue)[0].answers.values()) == ["a", ["2"], one, 7, -3, 1234.5, "Fine"]


def test_numbers_with_no_range_agree_only_if_equal(team, potato, visit):
    count = {"annotation_type": "number", "name": "count", "min": 0}
    potato(annotation_schemes=[count], num_annotators_per_item=2, adjudication={"enabled": True})
    queue = team.session.scalar(select(Queue))
    assert 'placeholder="0 or more"' in visit("mia").get(f"/queues/{queue.id}/review").text
    visit("mia").label(queue, "3"), visit("max").label(queue, "300")
    assert team.item(queue, "1").state == "disputed"


def test_reviewers_come_from_the_option_or_else_from_the_config(potato):
    assert reviewers(potato("--reviewers", "mo, adam")) == ["mo", "adam"]
    everyone = potato("--run", "b", user_config={"allow_all_users": True})
    assert reviewers(everyone) == ["max", "mia", "mo"]


def test_settings_mean_what_they_mean_in_potato(team, potato):
    assert potato(max_annotations_per_item=-1).opened["labels_due"] == 2
    potato("--run", "b", num_annotators_per_item={"adaptive": {"boost_to": 2}}, adjudication={})
    coverage = settings_of(team.session.get(Queue, 2)).coverage
    assert (coverage.boost, coverage.routing) == (None, None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"user_config": None}, "Name the reviewers with --reviewers"),
        ({"num_annotators_per_item": 3}, "needs at least 3 reviewers, and it has 2"),
        ({"num_annotators_per_item": {"default": 0}}, "default: must be a whole number from 1"),
        ({"annotation_schemes": [RADIO | {"annotation_type": "video"}]}, "[0].annotation_type"),
        ({"annotation_schemes": [RADIO | {"labels": []}]}, "[0].labels: give at least one"),
        ({"item_properties": {"id_key": "uid", "text_key": "text"}}, "a.jsonl has no 'text'"),
        ({"data_files": ["a.jsonl", "gone.csv"]}, "gone.csv cannot be read"),
        ({"data_files": ["a.jsonl", "again.csv"]}, "row 2: the id '1' is already used in a.jsonl"),
        ({"data_files": ["blank.csv"]}, "row 3: has no input"),
        ({"per_annotator_quota": 0}, "quotas are too small"),
    ],
)
def test_a_refused_project_stores_nothing(team, potato, settings, message):
    result = potato(**settings)
    assert result.code == 2 and message in result.err
    for table in (Run, Case, Queue):
        assert team.session.scalar(select(func.count()).select_from(table)) == 0


def test_the_example_starts_in_its_own_workspace_and_does_what_it_says(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "example", ignore=shutil.ignore_patterns(".*"))
    port = servers.free_port()
    command = [sys.executable, folder / "start.py", "--port", str(port), "--workers", "1"]
    with servers.Process(command, port, stdout=subprocess.DEVNULL):
        assert not Config.from_environment().home.exists()

    workspace = Workspace(Config(folder / ".secondread"))
    password = (folder / ".secondread" / "password").read_text().strip()
    app = create_app(workspace)

    def signed_in(name):
        visitor = Visitor(app)
        assert visitor.post("/login", name=name, password=password).status_code == 303
        return visitor

    with workspace.session() as session:
        queue = session.scalar(select(Queue))
        assert (queue.item_count, queue.wanted) == (20, 28)
    given = {"novice1": "positive", "novice2": "negative", "expert1": "mixed", "expert2": "mixed"}
    cases = Counter(signed_in(name).label(queue, q1=answer) for name, answer in given.items())
    assert list(cases.values()) == [4]
    page = text_of(signed_in("lead").get(f"/queues/{queue.id}"))
    assert "4 cases by domain Boosted 1 case to 4 labels Routed to adjudication 1 case" in page
    workspace.engine.dispose()


def test_key_that_the_page_keeps_for_itself_is_reported(potato):
    labels = [{"name": "calm", "key_value": "c"}, {"name": "angry", "key_value": "a"}]
    said = potato(annotation_schemes=[{"annotation_type": "radio", "name": "t", "labels": labels}])
    assert "“calm” cannot have the key c, as the page uses it for can't tell" in said.err
    assert "angry" not in said.err
