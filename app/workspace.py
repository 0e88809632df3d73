"""One installation: its database, made on first use, and its stored settings."""

from secrets import token_hex
from typing import Any

from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from app.config import Config
from app.errors import Refusal
from app.models import Project, WorkspaceSetting, migrations
from app.models.engine import connect

DEFAULT_PROJECT = "default"


class Workspace:
    def __init__(self, config: Config) -> None:
        try:
            config.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise Refusal(f"{config.home} cannot hold a workspace: {error.strerror}.") from error
        self.config = config
        self.engine = connect(config)
        migrations.upgrade(self.engine)
        self.session = sessionmaker(self.engine, expire_on_commit=False)
        with self.session() as session:
            self.secret_key: str = read_setting(session, "secret_key") or _furnish(session)


def read_setting(session: Session, name: str) -> Any:
    stored = session.get(WorkspaceSetting, name, populate_existing=True)
    return stored.value if stored else None


def write_setting(session: Session, name: str, value: Any) -> None:
    session.merge(WorkspaceSetting(name=name, value=value))


def _furnish(session: Session) -> str:
    session.add(WorkspaceSetting(name="secret_key", value=token_hex(32)))
    session.add(Project(name=DEFAULT_PROJECT))
    try:
        session.commit()
    except IntegrityError:
        # Another process that started with this one got there first.
        session.rollback()
    return str(read_setting(session, "secret_key"))
