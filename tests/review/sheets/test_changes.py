"""Things change while sheets are out: the annotators, their quotas, and their minds."""

import io
import re

import pytest
from sqlalchemy import update

from secondread.app.models import Reviewer
from secondread.app.review import queue_changes
from tests.review.sheets.test_sheet_pages import commit_address, send
from tests.support.sheets import filled, write_rows
from tests.support.team import field_of, text_of, value_of

THREE = ["ann", "bob", "cy"]


@pytest.fixture
def queue(team):
    team.run(size=12)
    return team.queue(kind="annotation", vendor_annotators=THREE, num_annotators_per_item=1)


def change(team, action, *arguments):
    action(team.session, *arguments, None)
    team.session.commit()


def test_an_added_annotator_gets_no_row_that_is_out(team, queue, download, upload):
    out = download(queue, "--annotator", "ann") + download(queue, "--annotator", "bob")
    change(team, queue_changes.add_reviewer, queue, "di")
    later = download(queue)
    assert [row for row in out if row not in later] == []
    assert len(later) == 12
    assert upload(queue, filled([row for row in later if row not in out], "pass")).code == 0
    assert upload(queue, filled(out, "pass"), columns=["case_id", "annotator", "value"]).code == 0
    assert [item.filled for item in team.items(queue)] == [1] * 12


def test_a_sheet_that_went_out_unrecorded_is_accepted_after_a_new_deal(
    team, queue, download, upload
):
    out = download(queue)
    # As in a workspace from before rows were recorded.
    team.session.execute(update(Reviewer).values(given_out=None))
    change(team, queue_changes.add_reviewer, queue, "di")
    assert upload(queue, filled(download(queue, "--annotator", "di"), "pass")).code == 0
    assert upload(queue, filled(out, "pass")).code == 0
    assert (len(team.labels(queue)), team.reviewer(queue, "di").queue.wanted) == (15, 0)


@pytest.mark.parametrize("removed", [False, True])
def test_rows_that_were_moved_to_others_still_come_back(team, queue, download, upload, removed):
    out, ann = download(queue, "--annotator", "ann"), team.reviewer(queue, "ann")
    if removed:
        change(team, queue_changes.remove_reviewer, queue, ann.id)
    else:
        change(team, queue_changes.set_quota, queue, ann.id, 0)
    assert upload(queue, filled(download(queue), "pass")).code == 0
    assert upload(queue, filled(out, "pass")).code == 0
    never_given = min({f"c{n}" for n in range(12)} - {row["case_id"] for row in out})
    refused = upload(queue, [{"case_id": never_given, "annotator": "ann", "value": "pass"}])
    assert ("removed" if removed else "quota") in refused.err
    assert len(team.labels(queue)) == 16


def test_a_tie_among_more_votes_than_were_due_is_no_majority(team, download, upload):
    team.run(size=1)
    settings = {"reading": "majority", "num_annotators_per_item": 3}
    queue = team.queue(vendor_annotators=[*THREE, "di"], **settings)
    out = download(queue)
    change(team, queue_changes.set_quota, queue, team.reviewer(queue, out[0]["annotator"]).id, 0)
    [moved] = [row for row in download(queue) if row not in out]
    assert upload(queue, filled(out[:2], "pass") + filled([out[2], moved], "fail")).code == 0
    assert (team.item(queue, "c0").state, value_of(team.item(queue, "c0"))) == ("split", None)


@pytest.fixture
def continued(queue, download, upload, tmp_path):
    """A file of which 5 rows are stored: it repeats 4, corrects 1 and adds 3."""
    rows = filled(download(queue), "pass")
    assert upload(queue, rows[:5]).code == 0
    rows[0]["value"] = "fail"
    return write_rows(tmp_path / "more.csv", rows[:8])


def check_continued(team, queue):
    labels = team.labels(queue)
    assert len(labels) == team.reviewer(queue, "ann").queue.label_count == 8
    [revision] = [label for label in labels if label.replaces_id]
    assert (revision.answers, value_of(revision.item)) == ({"correct": "fail"}, 0)


def test_the_command_offers_the_rest_of_a_continued_file(team, cli, queue, continued):
    command = ("queue", "upload", queue.id, continued, "--as", "adam")
    refused = cli(*command)
    [line] = refused.err.splitlines()
    assert refused.code == 2
    assert re.search("4 rows are already stored.*3 labels and 1 revision.*--skip-stored", line)
    assert "pass → fail" in cli(*command, "--skip-stored", "--dry-run").out
    assert len(team.labels(queue)) == 5
    assert "Added 3 labels and 1 revision" in cli(*command, "--skip-stored").out
    check_continued(team, queue)
    assert "nothing new" in cli(*command, "--skip-stored").err


def test_the_page_shows_a_revision_and_offers_the_rest(team, visit, queue, continued):
    adam = visit("adam")
    preview = send(adam, queue, continued.read_bytes())
    assert "4 rows are already stored" in text_of(preview)
    assert re.search(r"In this file 2 c\d+ \w+ pass fail", text_of(preview))
    form = {name: field_of(preview.text, name) for name in ("skip_stored", "revisions")}
    assert adam.post(commit_address(preview), **form).status_code == 303
    check_continued(team, queue)


def test_a_revision_that_the_preview_did_not_show_is_not_made(
    team, visit, queue, download, upload, tmp_path
):
    adam, rows = visit("adam"), download(queue)[:1]
    preview = send(adam, queue, write_rows(tmp_path / "a.csv", filled(rows, "pass")).read_bytes())
    assert upload(queue, filled(rows, "fail")).code == 0
    assert adam.post(commit_address(preview), revisions="0").status_code == 409
    assert [label.answers for label in team.labels(queue)] == [{"correct": "fail"}]


def test_the_api_gives_out_sheets_and_takes_revisions(team, app, queue, continued):
    client, address = app.test_client(), f"/api/v1/queues/{queue.id}"
    headers = {"Authorization": f"Bearer {team.token('adam')}"}

    def post(**form):
        file = (io.BytesIO(continued.read_bytes()), "more.csv")
        return client.post(f"{address}/sheets", data={"file": file, **form}, headers=headers)

    assert "skip_stored=true" in post().json["error"]
    tried = post(skip_stored="true", dry_run="true").json
    assert (tried["added"], tried["already_stored"], tried["labels_due"]) == (3, 4, 4)
    assert [(one["before"], one["after"]) for one in tried["revisions"]] == [("pass", "fail")]
    assert len(team.labels(queue)) == 5
    assert post(skip_stored="true").status_code == 200
    check_continued(team, queue)
    assert client.get(f"{address}/sheet.csv", headers=headers).data.count(b"Question") == 4


def test_each_annotators_sheet_has_a_file_name_of_its_own(team, visit):
    team.run(size=1)
    names = ["田中", "李明", "a b", "a_b", "a.b"]
    queue, adam = team.queue(vendor_annotators=names), visit("adam")
    sheets = (
        adam.get(f"/queues/{queue.id}/sheet.csv", query_string={"annotator": name})
        for name in names
    )
    assert len({sheet.headers["Content-Disposition"] for sheet in sheets}) == len(names)


def test_the_page_promises_no_row_that_quotas_block(team, visit, queue, download):
    for name in THREE:
        change(team, queue_changes.set_quota, queue, team.reviewer(queue, name).id, 3)
    page = text_of(visit("adam").get(f"/queues/{queue.id}/sheets"))
    assert f"{len(download(queue))} rows, one for each" in page
    assert "3 labels still due can go on no sheet" in page


def test_a_sheet_has_every_row_that_the_quotas_allow(team, download):
    team.run(size=6)
    settings = {"num_annotators_per_item": 2, "per_annotator_quota": 4}
    for _ in range(5):
        queue = team.queue(kind="annotation", vendor_annotators=THREE, **settings)
        team.label(queue, "ann", "pass", only=["c0", "c1", "c2", "c3"])
        assert len(download(queue)) == 8
