"""A page that is left open names rows by id, so an id must never come to mean another row."""

import pytest
from sqlalchemy import text

from secondread.app.models import Base, Project
from secondread.app.workspace import Workspace


def id_of_a_project_made_and_deleted(workspace):
    with workspace.session() as session:
        project = Project(name="short-lived")
        session.add(project)
        session.commit()
        given = project.id
        session.delete(project)
        session.commit()
    workspace.engine.dispose()
    return given


def test_every_table_with_an_id_keeps_counting(workspace):
    with workspace.engine.connect() as connection:
        made = dict(connection.execute(text("SELECT name, sql FROM sqlite_master")).all())
    numbered = [
        name for name, table in Base.metadata.tables.items() if "id" in table.primary_key.columns
    ]
    assert "uploads" in numbered
    assert [name for name in numbered if "AUTOINCREMENT" not in made[name]] == []


def test_partial_indexes_keep_their_conditions(workspace):
    with workspace.engine.connect() as connection:
        made = dict(connection.execute(text("SELECT name, sql FROM sqlite_master")).all())
    indexes = [index for table in Base.metadata.tables.values() for index in table.indexes]
    partial = [one.name for one in indexes if one.dialect_options["sqlite"]["where"] is not None]
    assert partial
    assert [name for name in partial if " WHERE " not in made[name]] == []


@pytest.mark.databases("sqlite", "postgresql")
@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_a_deleted_rows_id_is_not_given_again_even_after_a_restore(
    workspace, cli, elsewhere, target
):
    first = id_of_a_project_made_and_deleted(workspace)
    second = id_of_a_project_made_and_deleted(workspace)
    assert cli("backup", "kept.backup").code == 0
    config = elsewhere(target)
    assert cli("restore", "kept.backup").code == 0
    assert first < second < id_of_a_project_made_and_deleted(Workspace(config))
