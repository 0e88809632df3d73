import os
from pathlib import Path
from secrets import token_urlsafe
from shutil import rmtree
from tempfile import mkdtemp

import click

from secondread.app.cli.output import say
from secondread.app.cli.server.serve import run_server
from secondread.app.config import Config
from secondread.app.demo import BANNER, fill
from secondread.app.demo.weeks import PROJECT
from secondread.app.workspace import Workspace


@click.command()
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def demo(port: int) -> None:
    """Serve a throwaway workspace of synthetic data. It is deleted when you stop it."""
    # Nothing of a real workspace may reach the demo or its worker: no database, Redis or mail.
    for name in [name for name in os.environ if name.startswith("SECONDREAD_")]:
        del os.environ[name]
    home = Path(mkdtemp(prefix="secondread-demo-"))
    maker = os.getpid()
    try:
        config = Config(home)
        password = token_urlsafe(9)
        workspace = Workspace(config)
        fill(workspace, password)
        workspace.engine.dispose()
        say(BANNER)
        say(f"Sign in as demo (the Owner) or as ana (a reviewer), with the password {password}")
        say(f"To try the command line on it: export SECONDREAD_HOME={home}")
        run_server(config, "127.0.0.1", port, BANNER=BANNER, ADMIN_START=f"/projects/{PROJECT}")
    finally:
        # The server's forked workers leave through here too.
        if os.getpid() == maker:
            rmtree(home, ignore_errors=True)
