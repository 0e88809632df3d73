"""Bringing a database to the schema of this version."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import (
    Column,
    Connection,
    Engine,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    inspect,
    text,
)

from secondread.app.errors import Outage, Refusal
from secondread.app.models.base import Base
from secondread.app.models.engine import is_sqlite

if TYPE_CHECKING:
    from alembic.config import Config

FOLDER = Path(__file__).parent
_POSTGRESQL_LOCK = 0x5EC0_4EAD


def known_revisions() -> list[str]:
    """Read from the file names, so that an up-to-date workspace never pays to import Alembic."""
    return sorted(path.name.split("_")[0] for path in FOLDER.glob("versions/[0-9]*.py"))


def stored_revision(connection: Connection) -> str | None:
    """None for an empty database. One that holds another program's tables is refused."""
    tables = set(inspect(connection).get_table_names())
    if not tables:
        return None
    if not tables >= {"alembic_version", "workspace_settings"}:
        raise Refusal("This database holds another program's tables. Give Secondread its own.")
    revision: str = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def readable_revision(connection: Connection, what: str = "This workspace") -> str | None:
    revision = stored_revision(connection)
    if revision and revision not in known_revisions():
        raise Refusal(
            f"{what} has format {revision}, from a newer Secondread. "
            "Upgrade Secondread, or restore a backup made by this version."
        )
    return revision


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config


def migrate(connection: Connection, revision: str = "head") -> None:
    """To be called within `changing_schema`."""
    from alembic import command

    command.upgrade(alembic_config(connection), revision)


@contextmanager
def changing_schema(connection: Connection) -> Iterator[None]:
    """One transaction under one lock: all of it happens or none, in one process at a time."""
    run = connection.exec_driver_sql
    if is_sqlite(connection):
        # SQLite alters a table by copying it and dropping the old one, which others refer to.
        run("PRAGMA foreign_keys = OFF")
        run("BEGIN IMMEDIATE")
    else:
        if (encoding := run("SHOW server_encoding").scalar()) != "UTF8":
            raise Refusal(f"This database's encoding is {encoding}. Create one with UTF8.")
        run(f"SELECT pg_advisory_xact_lock({_POSTGRESQL_LOCK})")
    try:
        yield
        if is_sqlite(connection) and (orphan := run("PRAGMA foreign_key_check").first()):
            raise Outage(f"Nothing was changed: a row of {orphan.table} would refer to no row.")
        connection.commit()
    finally:
        connection.rollback()
        if is_sqlite(connection):
            run("PRAGMA foreign_keys = ON")


def upgrade(engine: Engine, back_up: Callable[[str], object]) -> None:
    """`back_up(revision)` is called before an older workspace is touched."""
    head = known_revisions()[-1]
    with engine.connect() as connection:
        if readable_revision(connection) == head:
            return
        with changing_schema(connection):
            # Another process that started with this one may have done it meanwhile.
            revision = readable_revision(connection)
            if revision is None:
                _create_tables(connection, head)
            elif revision != head:
                back_up(revision)
                migrate(connection)


def _create_tables(connection: Connection, revision: str) -> None:
    """Build from the models what the migrations give, without loading Alembic."""
    Base.metadata.create_all(connection)
    versions = Table(
        "alembic_version",
        MetaData(),
        Column("version_num", String(32)),
        PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
    )
    versions.create(connection)
    connection.execute(versions.insert().values(version_num=revision))
