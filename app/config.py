"""Settings that come from the environment."""

import os
from dataclasses import dataclass, field
from pathlib import Path

MAIL_SETTINGS = (
    "SMTP_HOST",
    "SMTP_PORT",
    "SMTP_SECURITY",
    "SMTP_USERNAME",
    "SMTP_PASSWORD",
    "MAIL_FROM",
)


def setting(name: str) -> str | None:
    return os.environ.get(f"SECONDREAD_{name}") or None


@dataclass(frozen=True)
class Config:
    home: Path
    database_url: str | None = None
    redis_url: str | None = None
    # The address that people use. Links in emails start with it, and https makes cookies Secure.
    base_url: str | None = None
    # As they were given. Only what sends mail reads and checks them.
    mail: dict[str, str] = field(default_factory=dict, repr=False, hash=False)

    @classmethod
    def from_environment(cls) -> "Config":
        return cls(
            home=Path(setting("HOME") or ".secondread").expanduser().absolute(),
            database_url=setting("DATABASE_URL"),
            redis_url=setting("REDIS_URL"),
            base_url=setting("BASE_URL"),
            mail={name: value for name in MAIL_SETTINGS if (value := setting(name))},
        )

    @property
    def database_file(self) -> Path:
        return self.home / "secondread.db"
