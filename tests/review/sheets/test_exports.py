import csv
import io
import json
from collections import Counter

import pytest
from openpyxl import load_workbook

from secondread.app.labels.coin import candidate_first
from secondread.app.labels.record import Entry, record, undo
from secondread.app.models import Key
from tests.support.team import number_of


def exported(visitor, queue, what):
    response = visitor.get(f"/queues/{queue.id}/export/{what}.jsonl")
    assert response.status_code == 200
    return [json.loads(line) for line in response.data.splitlines()]


def test_raw_labels_say_which_were_revised_or_taken_back(team, visit):
    team.run()
    queue = team.queue(kind="annotation")
    mia, item = team.reviewer(queue, "mia"), team.item(queue, "c1")
    team.label(queue, "mia", "pass", only=["c1"])
    record(team.session, queue, [Entry(mia, item.id, {"correct": None}, "hm", revision=True)])
    team.session.commit()
    team.label(queue, "mia", "fail", only=["c2"])
    undo(team.session, mia)
    team.session.commit()

    rows = exported(visit("adam"), queue, "labels")
    assert [(r["case_id"], r["annotator"], r["value"], r["note"], r["status"]) for r in rows] == [
        ("c1", "mia", "pass", "", "revised"),
        ("c1", "mia", "cant_tell", "hm", "standing"),
        ("c2", "mia", "fail", "", "taken back"),
    ]
    assert rows[1]["replaces"] == rows[0]["label_id"]
    assert exported(visit("adam"), queue, "standing") == [rows[1]]


def test_agreement_on_an_export_leaves_out_labels_taken_back(team, cli):
    team.run(size=4)
    queue = team.queue(reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", "pass")
    team.label(queue, "max", "fail")
    undo(team.session, team.reviewer(queue, "max"))
    team.session.commit()
    cli("queue", "export", queue.id, "-o", "labels.csv")
    assert json.loads(cli("agreement", "labels.csv", "--json").out)["labels"] == 7


def test_final_values_follow_splits_and_resolutions(team, visit):
    team.run(size=4)
    queue = team.queue(reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", "pass")
    team.label(queue, "max", lambda key: "pass" if key == "c0" else "fail", only=["c0", "c1", "c2"])
    team.resolve(queue, "c2", "fail")
    rows = exported(visit("adam"), queue, "values")
    fields = ("value", "state", "labels", "required_annotations", "resolved_by")
    assert {row["case_id"]: tuple(map(row.get, fields)) for row in rows} == {
        "c0": ("pass", "settled", 2, 2, None),
        "c1": (None, "split", 2, 2, None),
        "c2": ("fail", "resolved", 2, 2, "olive"),
        "c3": (None, "open", 1, 2, None),
    }


def test_weights_make_a_guided_sample_speak_for_the_suite(team, visit):
    team.run(size=100, judge=lambda n: n % 10 != 0)
    queue = team.queue(sample=20)
    team.label(queue, "mia", lambda key: "pass" if number_of(key) % 10 else "fail")
    weights = Counter()
    for row in exported(visit("adam"), queue, "values"):
        weights[row["value"]] += row["weight"]
    assert weights == pytest.approx({"pass": 90, "fail": 10})


def test_paired_labels_are_against_the_runs_with_the_order_shown(team, visit):
    team.run("v1"), team.run("v2")
    queue = team.queue("v2", baseline="v1", question="paired_verdict")
    labels = team.label(queue, "mia", {"baseline": "fail", "candidate": "pass"})
    rows = exported(visit("adam"), queue, "labels")
    assert {(row["value.baseline"], row["value.candidate"]) for row in rows} == {("fail", "pass")}
    assert [row["shown_as_a"] == "candidate" for row in rows] == [
        candidate_first(queue, label.reviewer_id, label.item_id) for label in labels
    ]
    assert {row["value"] for row in exported(visit("adam"), queue, "values")} == {1}


def test_a_note_stays_text_in_every_format(team, cli, tmp_path):
    team.run()
    queue = team.queue()
    entry = Entry(queue.reviewers[0], team.item(queue, "c1").id, {"correct": "pass"}, "=1+1")
    record(team.session, queue, [entry])
    team.session.commit()
    for ending in ("csv", "xlsx", "jsonl"):
        assert cli("queue", "export", queue.id, "-o", f"labels.{ending}").code == 0
    [row] = csv.DictReader(io.StringIO((tmp_path / "labels.csv").read_text("utf-8-sig")))
    cell = load_workbook(tmp_path / "labels.xlsx").active["D2"]
    assert (row["note"], cell.value, cell.data_type) == ("'=1+1", "=1+1", "s")
    assert json.loads((tmp_path / "labels.jsonl").read_text())["note"] == "=1+1"
    assert cli("queue", "export", queue.id, "-o", "labels.pdf").code == 2
    assert cli("queue", "export", queue.id, "-o", "absent/labels.csv").code == 2


@pytest.mark.parametrize("what", ["labels", "standing", "values"])
def test_members_and_blind_admins_get_no_export(team, visit, what):
    team.run(says="same"), team.run("longer", size=25, says="same")
    queue = team.queue()
    team.label(queue, "mia", "pass")
    blind = team.queue("longer", reviewers=["adam"])
    address = f"/queues/{queue.id}/export/{what}.csv"
    assert visit("mia").get(address).status_code == 403
    assert visit("adam").get(address).status_code == 403
    assert address not in visit("adam").get(f"/queues/{queue.id}/export").text
    team.label(blind, "adam", "pass")
    assert visit("adam").get(address).status_code == 200
    assert address in visit("adam").get(f"/queues/{queue.id}/export").text


def test_a_key_changes_no_export(team, visit):
    team.run()
    queue = team.queue()
    team.label(queue, "mia", "pass")
    before = [exported(visit("adam"), queue, what) for what in ("labels", "values")]
    where = {"project_id": team.project.id, "queue_id": queue.id, "criterion": "correct"}
    item, author = team.item(queue, "c1"), team.accounts["adam"]
    where |= {"fingerprint": item.fingerprint, "identity": item.identity}
    team.session.add(Key(**where, verdict="fail", author=author))
    team.session.commit()
    assert [exported(visit("adam"), queue, what) for what in ("labels", "values")] == before


def test_an_exported_sample_cannot_be_voided(team, visit):
    team.run()
    queue = team.queue(sample=5)
    assert len(exported(visit("adam"), queue, "values")) == 5
    assert visit("adam").post(f"/queues/{queue.id}/void").status_code == 409
