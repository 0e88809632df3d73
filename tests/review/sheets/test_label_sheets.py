import json

import pytest

from tests.support.sheets import filled, number_of_row, read_rows, write_rows
from tests.support.team import text_of

EXPORT = ("labels", "export", "v1", "--criterion", "correct", "-o", "sheet.csv")


@pytest.fixture
def rows(team, cli):
    team.run(size=400)
    team.policy("rules: [{id: good, metric: correct, min: 0.5}]")
    assert cli(*EXPORT, "--sample", 60).code == 0
    return read_rows("sheet.csv")


def as_judged(row):
    return "pass" if number_of_row(row) % 4 else "fail"


def send(cli, rows, *options, columns=None):
    return cli("labels", "import", write_rows("back.csv", rows, columns), *options)


def test_local_labels_count_in_the_gate_and_never_in_the_workspace(team, cli, visit, rows):
    page = "/projects/default/runs/v1"
    addresses = [page, f"{page}/gate", f"{page}/cases/{number_of_row(rows[0])}"]
    addresses += ["/projects/default/review", f"/api/v1{page}/gate"]
    before = [text_of(visit("adam").get(address)) for address in addresses]
    assert "judge_not_checked" in before[-1]

    assert send(cli, filled(rows, as_judged), "--by", "kim").code == 0
    local = cli("gate", "v1", "--json")
    assert (local.code, json.loads(local.out)["evidence"]) == (0, "workspace and local")
    assert cli("gate", "v1", "--workspace").code == 4
    assert [text_of(visit("adam").get(address)) for address in addresses] == before
    assert {visit("adam").get(address).status_code for address in addresses} == {200}
    for tail in ("", "/export/labels.csv", "/sheet.csv", "/sheets"):
        assert visit("adam").get(f"/queues/1{tail}").status_code == 404


def test_a_local_check_validates_a_judge_for_compare_on_this_machine_only(team, cli, rows):
    team.run("v2", size=400)
    team.policy(
        "rules: [{id: same, metric: correct, kind: non_inferiority, margin: 0.1}]", "compare"
    )
    compare = ("compare", "v2", "--baseline", "v1")
    assert cli(*compare).code == 4
    send(cli, filled(rows, as_judged), "--by", "kim")
    assert (cli(*compare).code, cli(*compare, "--workspace").code) == (0, 4)


def test_exporting_again_gives_the_rest_of_the_same_sample(cli, rows):
    assert send(cli, filled(rows[:50], "pass") + rows[50:], "--by", "kim").code == 0
    assert cli(*EXPORT, "--sample", 60).code == 0
    assert read_rows("sheet.csv") == rows[50:]
    assert len(json.loads(cli("queue", "list", "--json").out)) == 1


def test_every_filled_row_is_recorded_or_none(cli, rows):
    rows = filled(rows, "pass")
    assert "--by NAME" in send(cli, rows).err
    rows[0]["annotator"], rows[5]["value"] = "lee", "maybe"
    assert "row 7: value: 'maybe' is not pass" in send(cli, rows, "--by", "kim").err
    assert json.loads(cli("queue", "list", "--json").out)[0]["reviewers"] == []
    rows[5]["value"] = "fail"
    assert send(cli, rows, "--by", "kim").code == 0
    assert "already stored" in send(cli, rows, "--by", "KIM").err
    [sample] = json.loads(cli("queue", "list", "--json").out)
    assert {one["name"]: one["labelled"] for one in sample["reviewers"]} == {"lee": 1, "kim": 59}


def test_a_sheet_with_no_row_ids_needs_its_sample_named_if_there_are_several(team, cli, rows):
    bare = {"columns": ["case_id", "value"]}
    assert send(cli, filled(rows[:1], "pass"), "--by", "kim", **bare).code == 0
    team.queue(local=True, criterion="polite")
    rows = rows[1:]
    assert "--queue ID" in send(cli, filled(rows, "pass"), "--by", "kim", **bare).err
    assert send(cli, filled(rows, "pass"), "--by", "kim", "--queue", 1, **bare).code == 0


def test_a_vendors_sheet_is_not_imported_as_local_nor_the_reverse(
    team, cli, rows, download, upload
):
    queue = team.queue(vendor_annotators=["kim"])
    assert "queue upload" in send(cli, filled(download(queue), "pass")).err
    assert "sheet of queue 1" in upload(queue, filled(rows, "pass")).err


def test_two_names_that_split_can_settle_it_locally(cli, rows):
    send(cli, filled(rows, as_judged), "--by", "kim")
    done = send(
        cli, filled(rows[:1], "fail" if as_judged(rows[0]) == "pass" else "pass"), "--by", "lee"
    )
    command = "review v1 --criterion correct --resolve --by YOU"
    blocked = cli("gate", "v1")
    assert (blocked.code, command in blocked.out, command in done.out) == (4, True, True)
    settled = cli(*command.split(), stdin=as_judged(rows[0])[0])
    assert (settled.code, "│ lee: " in settled.out) == (0, True)
    cli("queue", "export", 1, "--what", "values", "-o", "values.csv")
    assert read_rows("values.csv")[0]["resolved_by"] == "YOU"


def test_a_paired_sheet_is_made_for_one_name(team, cli):
    team.run("v0", says="old"), team.run("v1", says="new")
    assert "--by" in cli(*EXPORT, "--baseline", "v0").err
    assert cli(*EXPORT, "--baseline", "v0", "--by", "kim").code == 0
    rows = filled(read_rows("sheet.csv"), lambda row: "a" if "new" in row["answer_a"] else "b")
    assert send(cli, [row | {"annotator": "lee"} for row in rows]).code == 2
    assert send(cli, rows).code == 0
    cli("queue", "export", 1, "-o", "labels.csv")
    assert {row["value"] for row in read_rows("labels.csv")} == {"candidate"}
