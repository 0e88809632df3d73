import re

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, text
from sqlalchemy.schema import CreateIndex, CreateTable

from secondread.app.models import Base, migrations
from secondread.app.models.engine import is_sqlite


def schema_of(connection):
    """Every column, constraint and index as SQL, in any order."""
    tables = MetaData()
    tables.reflect(connection)
    lines = set()
    for name, table in tables.tables.items():
        for statement in (CreateTable(table), *map(CreateIndex, table.indexes)):
            # A migration fills a new column of old rows from a default that no new row needs.
            written = re.sub(r"(?<=BIGINT) DEFAULT \S+", "", str(statement.compile(connection)))
            lines |= {(name, line.strip(", \t")) for line in written.splitlines()}
    if is_sqlite(connection):
        never_reuse = "SELECT name, 'AUTOINCREMENT' FROM sqlite_master WHERE sql LIKE '%AUTOINCR%'"
        lines |= set(map(tuple, connection.execute(text(never_reuse))))
    return lines


def test_migrations_build_what_the_models_describe_and_a_new_workspace_has(workspace):
    with workspace.engine.connect() as connection:
        new = schema_of(connection)
        with migrations.changing_schema(connection):
            tables = MetaData()
            tables.reflect(connection)
            tables.drop_all(connection)
            migrations.migrate(connection)
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
        assert schema_of(connection) ^ new == set()
