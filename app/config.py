"""Settings that come from the environment."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from secondread.app.errors import Refusal

MAIL_SETTINGS = (
    "SMTP_HOST",
    "SMTP_PORT",
    "SMTP_SECURITY",
    "SMTP_USERNAME",
    "SMTP_PASSWORD",
    "MAIL_FROM",
)
SIGN_IN_SETTINGS = ("OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET", "PASSWORDS")


def setting(name: str) -> str | None:
    return os.environ.get(f"SECONDREAD_{name}") or None


@dataclass(frozen=True)
class Config:
    home: Path
    database_url: str | None = field(default=None, repr=False)
    redis_url: str | None = field(default=None, repr=False)
    # The address that people use. Links in emails start with it, and https makes cookies Secure.
    base_url: str | None = None
    # As they were given. Only what sends mail reads and checks them.
    mail: dict[str, str] = field(default_factory=dict, repr=False, hash=False)
    # Likewise, for what signs people in.
    sign_in: dict[str, str] = field(default_factory=dict, repr=False, hash=False)
    # The hosts that a webhook may name even if their addresses are not public, with commas between.
    webhook_hosts: str | None = None

    @classmethod
    def from_environment(cls) -> "Config":
        return cls(
            home=Path(setting("HOME") or ".secondread").expanduser().absolute(),
            database_url=setting("DATABASE_URL"),
            redis_url=setting("REDIS_URL"),
            base_url=setting("BASE_URL"),
            mail={name: value for name in MAIL_SETTINGS if (value := setting(name))},
            sign_in={name: value for name in SIGN_IN_SETTINGS if (value := setting(name))},
            webhook_hosts=setting("WEBHOOK_HOSTS"),
        )

    def make_home(self) -> None:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise Refusal(f"{self.home} cannot hold a workspace: {error.strerror}.") from error

    @property
    def database_file(self) -> Path:
        return self.home / "secondread.db"

    @property
    def moved_file(self) -> Path:
        """The SQLite database, once its workspace has moved to PostgreSQL."""
        return self.home / "secondread.db.moved"

    @property
    def mail_folder(self) -> Path:
        return self.home / "mail"

    @property
    def journal_folder(self) -> Path:
        return self.home / "journals"
