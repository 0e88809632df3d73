"""What a database holds, in a form that is equal on both kinds."""

from contextlib import contextmanager

from sqlalchemy import select

from secondread.app.models import Base
from secondread.app.models.engine import connect

# On SQLite, `recreate` copies and drops two tables that others refer to.
SECOND_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{revision}", "{down}"

def upgrade():
    rebuild = "always" if op.get_bind().dialect.name == "sqlite" else "auto"
    for table in ("items", "labels"):
        with op.batch_alter_table(table, recreate=rebuild) as batch:
            batch.add_column(sa.Column("colour", sa.Text(), nullable=False, server_default="red"))
    {then}
"""


@contextmanager
def looking_at(config):
    engine = connect(config)
    try:
        with engine.connect() as connection:
            yield connection
    finally:
        engine.dispose()


def contents(config):
    with looking_at(config) as connection:
        return {
            name: sorted(map(repr, connection.execute(select(table))))
            for name, table in Base.metadata.tables.items()
        }


def labelled_and_left(team):
    """A workspace with some labels, which nothing has open."""
    team.run()
    queue = team.queue(reviewers=["mia", "max"], num_annotators_per_item=2, deadline="2040-02-29")
    team.label(queue, "mia", "pass")
    team.session.close()
    team.workspace.engine.dispose()
    return team.workspace.config
