from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from secondread.app.models import Base


def test_migrations_build_what_the_models_describe(workspace):
    with workspace.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
