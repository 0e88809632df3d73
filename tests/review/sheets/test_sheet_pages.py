import hashlib
import io
import json
import re
from datetime import datetime

import pytest
from sqlalchemy import select, update

from secondread.app.models import Upload, UploadChunk
from tests.support.sheets import filled, write_rows
from tests.support.team import text_of


@pytest.fixture
def queue(team):
    team.run()
    return team.queue(sample=5, vendor_annotators=["ann", "bob"])


@pytest.fixture
def returned(queue, download, tmp_path):
    rows = download(queue)
    return write_rows(tmp_path / "back.csv", filled(rows[:8], "pass") + rows[8:]).read_bytes()


def send(visitor, queue, content, **form):
    file = (io.BytesIO(content), "<b>back.csv")
    return visitor.post(f"/queues/{queue.id}/sheets", file=file, **form)


def commit_address(preview):
    return re.search(r'action="(/queues/\d+/sheets/\d+)"', preview.text)[1]


def test_a_file_is_previewed_then_committed_once_and_kept(team, visit, queue, returned):
    adam = visit("adam")
    preview = send(adam, queue, returned)
    assert "<b>back.csv will add 8 labels" in text_of(preview)
    assert "2 rows with no value" in text_of(preview)
    assert not team.labels(queue)
    address = commit_address(preview)
    assert adam.get(address).status_code == visit("olive").post(address).status_code == 404

    assert adam.post(address).status_code == adam.post(address).status_code == 303
    assert len(team.labels(queue)) == 8
    digest = hashlib.sha256(returned).hexdigest()
    assert digest in visit("olive").get(f"/queues/{queue.id}/sheets").text
    kept = visit("olive").get(address)
    assert (kept.data, kept.headers["Content-Disposition"][:10]) == (returned, "attachment")
    exported = adam.get(f"/queues/{queue.id}/export/labels.jsonl").data.splitlines()
    assert {(row["uploaded_by"], row["upload_sha256"]) for row in map(json.loads, exported)} == {
        ("adam", digest)
    }
    assert adam.get(f"/queues/{queue.id}/sheet.csv").data.count(b"Question") == 2


def test_a_preview_left_open_for_a_day_never_commits_a_later_file(team, visit, queue, returned):
    adam = visit("adam")
    stale = commit_address(send(adam, queue, returned))
    team.session.execute(update(Upload).values(created_at=datetime(2020, 1, 1)))
    team.session.commit()
    send(adam, queue, returned.replace(b",pass", b",fail"))
    assert adam.post(stale).status_code == 404
    assert not team.labels(queue)


def test_a_refused_or_discarded_file_leaves_nothing(team, visit, queue, returned):
    adam = visit("adam")
    refused = send(adam, queue, returned.replace(b"pass", b"<i>meh"), encoding="utf-8")
    assert (refused.status_code, text_of(refused).count("'<i>meh' is not pass")) == (422, 8)
    assert 'value="utf-8"' in refused.text
    assert adam.post(f"/queues/{queue.id}/sheets").status_code == 422
    adam.post(commit_address(send(adam, queue, returned)), discard="yes")
    assert not team.labels(queue)
    assert not team.session.scalars(select(UploadChunk)).all()


def test_a_preview_that_has_been_overtaken_is_refused(team, visit, queue, returned):
    first, second = (commit_address(send(visit("adam"), queue, returned)) for _ in range(2))
    visit("adam").post(first)
    assert "row is already stored" in text_of(visit("adam").post(second))
    assert len(team.labels(queue)) == 8


def test_a_blind_admin_and_a_member_learn_nothing_from_sheets(team, visit, queue, returned):
    pending = commit_address(send(visit("adam"), queue, returned))
    kept = commit_address(send(visit("olive"), queue, returned))
    visit("olive").post(kept)
    team.run("again", says="of v1")
    team.queue("again", reviewers=["adam"], sample=3)
    for visitor in (visit("adam"), visit("mia")):
        responses = [
            visitor.get(f"/queues/{queue.id}/sheet.xlsx"),
            visitor.get(kept),
            visitor.post(pending),
            send(visitor, queue, returned),
        ]
        assert [response.status_code for response in responses] == [403] * 4
    assert "back.csv" not in visit("adam").get(f"/queues/{queue.id}/sheets").text
