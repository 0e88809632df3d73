import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.support.installs import BOTH_WORK, THEIRS_WORK, run_python, try_out, users_wheel
from tests.support.paths import ROOT


def test_wheel_holds_every_file_and_lives_beside_a_users_own_app(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    sources = {
        f"secondread/{path.relative_to(ROOT).as_posix()}"
        for package in ("app", "jobs", "stats")
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    top = {path.name for path in (ROOT / "secondread").iterdir() if path.is_file()}
    assert held == sources | {f"secondread/{name}" for name in top}

    venv.create(env := tmp_path / "env", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", env / "bin/python", "--quiet"]
    for one in (users_wheel(tmp_path), wheel):
        install = [*pip, "install", "--no-deps", "--no-index", one]
        subprocess.run(install, check=True)
    # This lends it our dependencies, but not the .pth file that points at the checkout.
    packages = Path(sysconfig.get_path("purelib", vars={"base": env}))
    (packages / "dependencies.pth").write_text(str(Path(pytest.__file__).parents[1]))
    try_out(env / "bin/secondread", tmp_path / "project", "serve")
    run_python(env, BOTH_WORK)

    subprocess.run([*pip, "uninstall", "--yes", "secondread"], check=True)
    assert not (env / "bin/secondread").exists()
    run_python(env, THEIRS_WORK)
