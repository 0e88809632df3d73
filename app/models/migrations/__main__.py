"""`python -m app.models.migrations "what changed"` drafts the next migration from the models."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from alembic import command

from app.config import Config
from app.models.engine import connect
from app.models.migrations import alembic_config, known_revisions

with TemporaryDirectory() as home, connect(Config(Path(home))).begin() as connection:
    config = alembic_config(connection)
    command.upgrade(config, "head")
    number = f"{len(known_revisions()) + 1:04}"
    command.revision(config, sys.argv[1], autogenerate=True, rev_id=number)
