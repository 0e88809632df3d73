"""One installation: its database, made on first use, and its stored settings."""

import logging
from secrets import token_hex

from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from secondread.app.backups.archive import keep_backup
from secondread.app.config import Config
from secondread.app.errors import Refusal
from secondread.app.models import Project, WorkspaceSetting, migrations
from secondread.app.models.engine import connect, failing_as_outage
from secondread.app.models.workspace_settings import read_setting
from secondread.app.projects import DEFAULT_PROJECT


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


def _furnish(session: Session) -> str:
    session.add(WorkspaceSetting(name="secret_key", value=token_hex(32)))
    session.add(Project(name=DEFAULT_PROJECT))
    try:
        session.commit()
    except IntegrityError:
        # Another process that started with this one got there first.
        session.rollback()
    return str(read_setting(session, "secret_key"))
