"""One installation: its database, made on first use, and its stored settings."""

import logging
from secrets import token_hex
from typing import Any

from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from app.backups.archive import keep_backup
from app.config import Config
from app.errors import Refusal
from app.models import Project, WorkspaceSetting, migrations
from app.models.bulk import put_row
from app.models.engine import connect, failing_as_outage

DEFAULT_PROJECT = "default"


class Workspace:
    def __init__(self, config: Config) -> None:
        config.make_home()
        if (
            not (config.database_url or config.database_file.exists())
            and config.moved_file.exists()
        ):
            raise Refusal(
                "This workspace has moved to PostgreSQL: set SECONDREAD_DATABASE_URL. To go back"
                f" to it as it was, rename {config.moved_file} to {config.database_file.name}."
            )
        self.config = config
        self.engine = connect(config)
        self.session = sessionmaker(self.engine, expire_on_commit=False)
        try:
            with failing_as_outage(self.engine):
                migrations.upgrade(self.engine, self._back_up)
                with self.session() as session:
                    self.secret_key: str = read_setting(session, "secret_key") or _furnish(session)
        except BaseException:
            self.engine.dispose()
            raise

    def _back_up(self, revision: str) -> None:
        with self.engine.connect() as connection:
            path = keep_backup(self.config, connection, f"upgrade-from-{revision}")
        logging.getLogger(__name__).warning("Upgrading the workspace. Its backup is %s", path)


def read_setting(session: Session, name: str) -> Any:
    stored = session.get(WorkspaceSetting, name, populate_existing=True)
    return stored.value if stored else None


def write_setting(session: Session, name: str, value: Any) -> None:
    put_row(session, WorkspaceSetting, name=name, value=value)


def _furnish(session: Session) -> str:
    session.add(WorkspaceSetting(name="secret_key", value=token_hex(32)))
    session.add(Project(name=DEFAULT_PROJECT))
    try:
        session.commit()
    except IntegrityError:
        # Another process that started with this one got there first.
        session.rollback()
    return str(read_setting(session, "secret_key"))
