import pytest
from sqlalchemy import insert, select, text
from sqlalchemy.exc import IntegrityError

from secondread.app.models import Project, StoredStatistic, write_turns
from secondread.app.results.evidence import run_summaries
from secondread.app.runs.suite import Suite

pytestmark = pytest.mark.databases("sqlite", "postgresql")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE projects SET name = 'renamed'",
        "\n  update projects set name = 'renamed'",
        "/* why */ UPDATE projects SET name = 'renamed'",
        "WITH one AS (SELECT 'renamed' AS name) UPDATE projects SET name = (SELECT name FROM one)",
    ],
)
def test_write_can_be_rolled_back_however_it_is_spelt(workspace, statement):
    with workspace.session() as session:
        for _ in range(2):
            session.execute(text(statement))
            assert session.scalar(select(Project.name)) == "renamed"
            session.rollback()
            assert session.scalar(select(Project.name)) == "default"


def test_read_that_starts_like_a_write_holds_up_no_writer(workspace):
    with workspace.session() as reader, workspace.session() as writer:
        reader.execute(text("WITH one AS (SELECT name FROM projects) SELECT * FROM one")).all()
        writer.execute(text("UPDATE projects SET name = 'renamed'"))
        writer.commit()
        assert reader.scalar(select(Project.name)) == "renamed"


def test_heavy_summary_is_stored_without_committing_the_callers_work(team, monkeypatch):
    monkeypatch.setattr(run_summaries, "LIGHT_CASES", 1)
    suite = Suite(team.run())
    assert run_summaries.of_finished_runs(team.session, "first", [suite], lambda: 1) == 1
    team.project.name = "renamed"
    assert run_summaries.of_finished_runs(team.session, "second", [suite], lambda: 2) == 2
    team.session.rollback()
    assert team.project.name == "default"
    assert 1 in team.session.scalars(select(StoredStatistic.result)).all()


@pytest.mark.databases("sqlite")
def test_a_commit_that_fails_keeps_neither_its_changes_nor_its_turn(team, workspace, monkeypatch):
    team.run()
    monkeypatch.setattr(write_turns, "LOCK_WAIT_SECONDS", 0)
    with workspace.engine.connect() as other:
        with workspace.session() as session:
            session.execute(insert(Project).values(name="lost"))
            # As on a full disk, nothing fails until the commit.
            session.execute(text("PRAGMA defer_foreign_keys = ON"))
            session.execute(text("UPDATE projects SET id = 0 WHERE name = 'default'"))
            with pytest.raises(IntegrityError):
                session.commit()
        other.execute(insert(Project).values(name="kept"))
        other.commit()
        assert set(other.scalars(select(Project.name))) == {"default", "kept"}
