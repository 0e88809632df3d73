import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import delete, text
from sqlalchemy.exc import IntegrityError

from secondread.app.models import Base, Item, migrations
from secondread.app.workspace import Workspace
from tests.operations.contents import contents, labelled_and_left, looking_at

pytestmark = pytest.mark.databases("sqlite", "postgresql")


def format_of(config):
    with looking_at(config) as connection:
        return migrations.stored_revision(connection)


def test_upgrade_backs_up_then_migrates_and_keeps_every_row_and_constraint(team, version, cli):
    config = labelled_and_left(team)
    before, old = contents(config), format_of(config)
    version("next")
    upgraded = Workspace(config)
    with upgraded.engine.connect() as connection:
        assert connection.scalars(text("SELECT colour FROM labels")).all() == ["red"] * 20
        differences = compare_metadata(MigrationContext.configure(connection), Base.metadata)
        assert [one[0] for one in differences] == ["remove_column"] * 2
        with pytest.raises(IntegrityError):
            connection.execute(delete(Item))
    upgraded.engine.dispose()
    assert contents(config) == before
    assert cli("user", "list").code == 0
    [kept] = (config.home / "backups").iterdir()

    version("this")
    for command in (["user", "list"], ["backup", "a.backup"], ["serve"]):
        refused = cli(*command)
        assert refused.code == 2
        assert "from a newer Secondread" in refused.err
    assert cli("restore", kept, "--replace").code == 0
    assert (format_of(config), contents(config)) == (old, before)


def test_upgrade_that_fails_changes_nothing(team, version, cli):
    config = labelled_and_left(team)
    before, old = contents(config), format_of(config)
    version("next", then='op.execute("DELETE FROM items")')
    assert cli("user", "list").code == 5
    assert (format_of(config), contents(config)) == (old, before)


def test_older_backup_restores_and_migrates_and_a_newer_one_is_refused(
    team, version, cli, elsewhere, database
):
    before = contents(labelled_and_left(team))
    assert cli("backup", "old.backup").code == 0
    version("next")
    config = elsewhere(database)
    assert cli("restore", "old.backup").code == 0
    assert (format_of(config), contents(config)) == (migrations.known_revisions()[-1], before)
    assert cli("backup", "new.backup").code == 0
    version("this")
    refused = cli("restore", "new.backup", "--replace")
    assert refused.code == 2
    assert "new.backup has format" in refused.err
