"""Bringing a database to the schema of this version."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, inspect, text

from app.errors import Refusal

if TYPE_CHECKING:
    from alembic.config import Config

FOLDER = Path(__file__).parent
_POSTGRESQL_LOCK = 0x5EC0_4EAD


def known_revisions() -> list[str]:
    """Read from the file names, so that an up-to-date workspace never pays to import Alembic."""
    return sorted(path.name.split("_")[0] for path in FOLDER.glob("versions/[0-9]*.py"))


def stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision and revision not in known_revisions():
        raise Refusal(
            f"This workspace has format {revision}, from a newer Secondread. "
            "Upgrade Secondread, or restore a backup made by this version."
        )
    return revision


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config


def upgrade(engine: Engine) -> None:
    with engine.connect() as connection:
        if stored_revision(connection) == known_revisions()[-1]:
            return
        from alembic import command

        # One transaction under one lock, so that processes which start together migrate once.
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})"))
        command.upgrade(alembic_config(connection), "head")
        connection.commit()
