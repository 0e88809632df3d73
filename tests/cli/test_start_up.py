"""A short command's time is its imports, so it must load only what it uses."""

import os
import subprocess
import sys

from tests.support.servers import SECONDREAD


def imported_by(*arguments, folder):
    command = [sys.executable, "-X", "importtime", SECONDREAD, *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ, capture_output=True, text=True)
    return done.returncode, {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_a_gate_on_passes_and_fails_loads_no_arrays_and_no_web(team, tmp_path):
    team.run()
    policy = "{require_validated_evaluators: false, rules: [{id: a, metric: correct, min: 0.1}]}"
    (tmp_path / "release.yaml").write_text(policy)
    code, modules = imported_by("gate", "v1", folder=tmp_path)
    assert code == 0 and "sqlalchemy" in modules
    assert not modules & {"numpy", "scipy", "flask", "aiohttp", "alembic"}


def test_a_gate_on_a_server_loads_no_database(tmp_path):
    refusing = ("--server", "ftp://127.0.0.1", "--token", "none")
    code, modules = imported_by("gate", "v1", *refusing, folder=tmp_path)
    assert code == 2 and "aiohttp" in modules
    assert not modules & {"sqlalchemy", "pydantic", "numpy"}
