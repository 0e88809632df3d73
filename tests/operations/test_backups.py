import resource
import signal
import stat
import subprocess
from pathlib import Path

import httpx
import pytest
from sqlalchemy import func, select

from secondread.app.backups.archive import zstd
from secondread.app.config import Config
from secondread.app.models import Item, Label, Project, Queue
from secondread.app.workspace import Workspace
from tests.operations.contents import contents, labelled_and_left, looking_at
from tests.support import servers
from tests.support.mishaps import Crowd, shared_queue

on_both = pytest.mark.databases("sqlite", "postgresql")
on_sqlite = pytest.mark.databases("sqlite")


@on_both
def test_backup_is_of_one_moment_while_people_label(team, server, cli, elsewhere):
    with Crowd(shared_queue(team, 4, 3000), server.port) as crowd:
        crowd.wait_for(20)
        before = set(crowd.acknowledged)
        assert cli("backup", "team.backup").code == 0
        crowd.wait_for(5)
    assert crowd.refusals == []
    restored = elsewhere("sqlite")
    assert cli("restore", "team.backup").code == 0
    with looking_at(restored) as connection:
        notes = connection.scalars(select(Label.note)).all()
        assert before <= set(notes)
        assert connection.scalar(select(Queue.label_count)) == len(notes)
        assert connection.scalar(select(func.sum(Item.filled))) == len(notes)


def test_backup_is_private_and_overwrites_only_when_told(team, cli, tmp_path):
    path = tmp_path / "it's 100%? a.backup"
    path.write_text("precious")
    refused = cli("backup", path)
    assert (refused.code, path.read_text()) == (2, "precious")
    assert "--force" in refused.err
    assert cli("backup", path, "--force").code == 0
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert sorted(one.name for one in tmp_path.iterdir()) == ["home", path.name]
    assert cli("backup", team.workspace.config.database_file, "--force").code == 2
    assert cli("backup", tmp_path / "no such folder" / "a.backup").code == 2


def test_backup_in_the_wrong_folder_is_an_error_and_makes_no_workspace(cli, tmp_path):
    refused = cli("backup", "a.backup")
    assert refused.code == 2
    assert "There is no workspace" in refused.err
    assert not list(tmp_path.iterdir())


def test_backup_that_runs_out_of_room_leaves_the_earlier_one(team, tmp_path):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    (path := tmp_path / "a.backup").write_text("earlier")
    command = [servers.SECONDREAD, "backup", path, "--force"]
    failed = subprocess.run(command, preexec_fn=little_room, capture_output=True, text=True)
    assert (failed.returncode, path.read_text()) == (5, "earlier")
    assert "Traceback" not in failed.stderr
    assert sorted(one.name for one in tmp_path.iterdir()) == ["a.backup", "home"]


@on_both
def test_restore_replaces_data_only_when_told_and_keeps_what_it_replaces(team, cli):
    assert cli("backup", "empty.backup").code == 0
    early = contents(team.workspace.config)
    config = labelled_and_left(team)
    late = contents(config)
    refused = cli("restore", "empty.backup")
    assert (refused.code, contents(config)) == (2, late)
    assert "--replace" in refused.err

    replaced = cli("restore", "empty.backup", "--replace")
    assert (replaced.code, contents(config)) == (0, early)
    [kept] = (config.home / "backups").iterdir()
    assert str(kept) in replaced.out
    assert "1 run and 20 labels" in cli("restore", kept, "--replace").out
    assert contents(config) == late


@on_both
def test_restore_needs_no_leave_for_a_workspace_that_was_only_started(
    team, cli, elsewhere, database
):
    wanted = contents(labelled_and_left(team))
    assert cli("backup", "a.backup").code == 0
    Workspace(config := elsewhere(database)).engine.dispose()
    assert cli("restore", "a.backup").code == 0
    assert contents(config) == wanted


@on_both
def test_restore_is_refused_while_a_server_runs(team, server, cli):
    labelled_and_left(team)
    assert cli("backup", "a.backup").code == 0
    httpx.get(f"{server.url}/static/style.css", timeout=60)
    refused = cli("restore", "a.backup", "--replace")
    assert refused.code == 2
    assert "Stop its servers" in refused.err


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def test_restore_checks_the_whole_file_before_it_changes_anything(team, cli):
    config = labelled_and_left(team)
    assert cli("backup", "a.backup").code == 0
    sound, before = Path("a.backup").read_bytes(), contents(config)
    unsound = [b"", b"id,input\n", sound[:-1], sound[:999], flipped(sound), zstd.compress(b"text")]
    for content in unsound:
        Path("bad.backup").write_bytes(content)
        refused = cli("restore", "bad.backup", "--replace")
        assert refused.code == 2
        assert "is not a Secondread backup, or is damaged" in refused.err
    assert cli("restore", "absent.backup").code == 2
    assert contents(config) == before


@on_sqlite
@pytest.mark.parametrize("start", [0, 8192])
def test_restore_sets_a_damaged_database_aside(team, cli, start):
    config = labelled_and_left(team)
    before = contents(config)
    assert cli("backup", "a.backup").code == 0
    whole = config.database_file.read_bytes()
    config.database_file.write_bytes(damaged := whole[:start].ljust(len(whole), b"x"))
    assert cli("restore", "a.backup").code == 2
    assert cli("restore", "a.backup", "--replace").code == 0
    assert contents(config) == before
    assert [one.read_bytes() for one in config.home.glob("backups/*/*.db")] == [damaged]


@on_sqlite
def test_workspace_moves_to_postgresql_and_its_old_place_takes_no_more_labels(
    team, cli, cluster, monkeypatch
):
    assert "Set SECONDREAD_DATABASE_URL" in cli("move-to-postgresql").err
    monkeypatch.setenv("SECONDREAD_DATABASE_URL", cluster.create())
    assert "in use" in cli("move-to-postgresql").err
    before = contents(labelled_and_left(team))
    assert "1 run and 20 labels" in cli("move-to-postgresql").out
    assert contents(Config.from_environment()) == before

    moved = Workspace(Config.from_environment())
    with moved.session() as session:
        session.add(added := Project(name="second"))
        session.commit()
    moved.engine.dispose()
    assert added.id == 2

    monkeypatch.delenv("SECONDREAD_DATABASE_URL")
    refused = cli("user", "list")
    assert refused.code == 2
    assert "has moved to PostgreSQL" in refused.err
    moved.config.moved_file.rename(moved.config.database_file)
    assert contents(team.workspace.config) == before
