"""Serves this example from a workspace of its own, beside this file. Options go to `serve`."""

import os
import secrets
import shutil
import sys
from pathlib import Path

from secondread.app.accounts.queries import add_account
from secondread.app.cli import main
from secondread.app.cli.context import local_session
from secondread.app.models import Role

HERE = Path(__file__).resolve().parent
HOME = HERE / ".secondread"
PASSWORD_FILE = HOME / "password"
REVIEWERS = ["expert1", "expert2", "novice1", "novice2", "novice3"]


def make_workspace() -> None:
    HOME.mkdir(mode=0o700)
    password = secrets.token_hex(8)
    PASSWORD_FILE.write_text(password)
    with local_session() as session:
        add_account(session, "lead", "lead@example.org", Role.OWNER, password)
        for name in REVIEWERS:
            add_account(session, name, f"{name}@example.org", Role.MEMBER, password)
    if failed := main(["potato", str(HERE / "config.yaml"), "--as", "lead"]):
        sys.exit(failed)


if __name__ == "__main__":
    # Nothing here may reach a real workspace, its database or its mail server.
    for setting in [name for name in os.environ if name.startswith("SECONDREAD_")]:
        del os.environ[setting]
    os.environ["SECONDREAD_HOME"] = str(HOME)
    if not HOME.exists():
        try:
            make_workspace()
        except BaseException:
            shutil.rmtree(HOME)
            raise
    print(f"Sign in as lead, {', '.join(REVIEWERS)}.")
    print(f"Their password, made for this workspace alone: {PASSWORD_FILE.read_text()}", flush=True)
    sys.exit(main(["serve", *sys.argv[1:]]))
