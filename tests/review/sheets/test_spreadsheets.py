"""Sheets that have been through a spreadsheet program."""

import json

import pytest
from openpyxl import load_workbook

from secondread.app.files.records import CaseRecord, RunRecord
from secondread.app.results.agreement.of_queues import headline
from secondread.app.runs.store import store_run
from tests.support.sheets import filled, read_rows, saved_by_libreoffice, write_rows
from tests.support.team import value_of

AWKWARD = ["007", "7", "1.10", "1.1", "1e5", "123456789012345678", "true", "=A1", "é 1"]


def queue_on(team, ids, **settings):
    team.store("v1", [CaseRecord(key, "Question", f"Answer to {key}") for key in ids])
    return team.queue(vendor_annotators=["01"], **settings)


def stored(team, queue):
    return {label.item.case_key: label.note for label in team.labels(queue)}


@pytest.mark.parametrize(
    ("ids", "written", "meant"),
    [
        (["007", "8"], "7", "007"),
        (["1.10", "8"], "1.1", "1.10"),
        (["true", "8"], "TRUE", "true"),
        (["007", "7"], "007", "007"),
        (["007", "7"], "7", None),
        (["1.10", "1.1"], "1.1", None),
        (["123457000000000000", "123456789012345678"], "1.23457E+17", None),
        (["123456789012345000", "123456789012345678"], "123456789012345000", None),
        (["1-2", "8"], "02-Jan", None),
    ],
)
def test_a_reformatted_id_finds_its_own_case_or_none(team, upload, ids, written, meant):
    queue = queue_on(team, ids)
    done = upload(queue, [{"case_id": written, "annotator": "1", "value": "pass"}])
    assert (done.code, list(stored(team, queue))) == ((0, [meant]) if meant else (2, []))


def test_the_id_of_an_undrawn_case_is_not_taken_for_a_lookalike(team, upload):
    queue = queue_on(team, ["007", "7"], kind="annotation", cases=["007"])
    assert "did not draw" in upload(queue, [{"case_id": "7", "annotator": "01", "value": "p"}]).err


def test_row_ids_keep_cases_apart_whose_ids_libreoffice_made_alike(team, cli, download, tmp_path):
    queue = queue_on(team, AWKWARD)
    rows = [row | {"note": row["answer"]} for row in filled(download(queue), "pass")]
    saved = saved_by_libreoffice(write_rows(tmp_path / "back.csv", rows), "xlsx")
    assert [cell.value for cell in load_workbook(saved).active["A"]].count(7) == 2
    done = cli("queue", "upload", queue.id, saved, "--as", "adam")
    assert done.code == 0, done.err
    assert stored(team, queue) == {key: f"Answer to {key}" for key in AWKWARD}


def figures_both_ways(team, cli, folder, cases, labels):
    """The same labels, from a vendor's workbook that LibreOffice saved, and from members."""
    names = sorted({name for _, name in labels})
    settings = {"reading": "majority", "draw": "uniform"}
    # Ungrouped, so that every answer is drawn.
    run = store_run(team.session, team.project, "v1", RunRecord(cases), group="none")
    vendor = team.queue(vendor_annotators=names, **settings)
    assert cli("queue", "sheet", vendor.id, "-o", "out.xlsx").code == 0
    book = load_workbook("out.xlsx")
    for key, name, _, _, _, value, *_ in book["Cases"].iter_rows(min_row=2):
        value.value = labels.get((key.value, name.value))
    book.save("out.xlsx")
    saved = saved_by_libreoffice(folder / "out.xlsx", "xlsx")
    done = cli("queue", "upload", vendor.id, saved, "--as", "adam")
    assert f"Added {len(labels):,} labels" in done.out, done.err

    # Under another criterion, so that it is not a second sample read at a stricter confidence.
    members = team.queue(
        reviewers=[team.hire(name).name for name in names], criterion="again", **settings
    )
    for name in names:
        own = {key: value for (key, who), value in labels.items() if who == name}
        team.label(members, name, own.get, only=own)

    def figures(queue):
        metric = f"metrics: [{{id: people, type: human_rate, criterion: {queue.criterion}}}]"
        [rule] = team.gate(run, f"{metric}\nrules: [{{id: good, metric: people, min: 0.5}}]").rules
        values = {item.case_key: (item.state, value_of(item)) for item in team.items(queue)}
        [agreement] = headline(team.session, queue)
        measures = [agreement[name] for name in ("alpha", "pair_agreement")]
        return measures, rule.interval, rule.counts, values

    return figures(vendor), figures(members)


def test_a_workbook_saved_by_libreoffice_gives_the_members_figures(team, cli, tmp_path):
    ids = [*AWKWARD, *(f"c{n}" for n in range(31))]
    cases = [CaseRecord(key, "=1+1", "Two\nlines") for key in ids]
    labels = {
        (key, name): "fail" if n % 3 == 0 or (n + index) % 7 == 0 else "pass"
        for n, key in enumerate(ids)
        for index, name in enumerate(["ann", "bob", "cy"])
    }
    by_vendor, by_members = figures_both_ways(team, cli, tmp_path, cases, labels)
    assert by_vendor == by_members
    assert by_vendor[1].estimate == pytest.approx(26 / 40)


def test_nq301_through_libreoffice_gives_the_members_figures(team, cli, tmp_path, shared_data):
    folder = shared_data / "nq301"
    lines = map(json.loads, (folder / "answers.jsonl").read_text().splitlines())
    cases = [CaseRecord(line["id"], line["input"], line["output"]) for line in lines]
    rows = read_rows(folder / "labels.csv")
    labels = {(row["case_id"], row["annotator"]): row["value"] for row in rows}
    by_vendor, by_members = figures_both_ways(team, cli, tmp_path, cases, labels)
    assert by_vendor == by_members
    assert by_vendor[0][0]["estimate"] == pytest.approx(0.731086, abs=1e-6)
