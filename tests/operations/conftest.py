import shutil
from itertools import count

import pytest

from secondread.app.config import Config
from secondread.app.models import migrations
from tests.operations.contents import SECOND_MIGRATION


@pytest.fixture
def elsewhere(request, monkeypatch, tmp_path):
    """`elsewhere("postgresql")` points the environment at a place with no workspace yet."""

    numbers = count()

    def point(database):
        monkeypatch.setenv("SECONDREAD_HOME", str(tmp_path / f"other-{next(numbers)}"))
        url = request.getfixturevalue("cluster").create() if database == "postgresql" else ""
        monkeypatch.setenv("SECONDREAD_DATABASE_URL", url)
        return Config.from_environment()

    return point


@pytest.fixture
def version(monkeypatch, tmp_path):
    """`version("next")` is this code with one more migration, and `version("this")` without."""
    folders = {"this": migrations.FOLDER, "next": tmp_path / "migrations"}
    known = migrations.known_revisions()
    shutil.copytree(folders["this"], folders["next"], ignore=shutil.ignore_patterns("__pycache__"))

    def become(name, then=""):
        number = f"{len(known) + 1:04}"
        script = SECOND_MIGRATION.format(revision=number, down=known[-1], then=then)
        (folders["next"] / "versions" / f"{number}_next.py").write_text(script)
        monkeypatch.setattr(migrations, "FOLDER", folders[name])

    return become
