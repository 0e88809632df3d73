"""Drafts the next migration: `python -m secondread.app.models.migrations "what changed"`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from alembic import command

from secondread.app.config import Config
from secondread.app.models.engine import connect
from secondread.app.models.migrations import alembic_config, known_revisions

with TemporaryDirectory() as home, connect(Config(Path(home))).begin() as connection:
    config = alembic_config(connection)
    command.upgrade(config, "head")
    number = f"{len(known_revisions()) + 1:04}"
    command.revision(config, sys.argv[1], autogenerate=True, rev_id=number)
