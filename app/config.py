"""Settings that come from the environment."""

import os
from dataclasses import dataclass
from pathlib import Path


def setting(name: str) -> str | None:
    return os.environ.get(f"SECONDREAD_{name}") or None


@dataclass(frozen=True)
class Config:
    home: Path
    database_url: str | None = None
    redis_url: str | None = None
    # The address that people use. Links in emails start with it, and https makes cookies Secure.
    base_url: str | None = None

    @classmethod
    def from_environment(cls) -> "Config":
        return cls(
            home=Path(setting("HOME") or ".secondread").expanduser().absolute(),
            database_url=setting("DATABASE_URL"),
            redis_url=setting("REDIS_URL"),
            base_url=setting("BASE_URL"),
        )

    @property
    def database_file(self) -> Path:
        return self.home / "secondread.db"
