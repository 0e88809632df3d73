import gc
import os
import socket
import sys
from contextlib import suppress
from typing import Any

import click
from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from secondread import stats
from secondread.app import logs
from secondread.app.accounts.invitations import first_owner_token
from secondread.app.accounts.links import Purpose, link_path, remember_address, site_address
from secondread.app.cli.output import say
from secondread.app.cli.server.web_process import THREADS, WebProcess
from secondread.app.cli.server.worker import EmbeddedWorker, describe_mail
from secondread.app.config import Config
from secondread.app.errors import Refusal
from secondread.app.web import create_app
from secondread.app.workspace import Workspace


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, options: dict[str, Any]) -> None:
        self.application = app
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self.application


class Supervisor(Arbiter):  # type: ignore[misc]
    """Gunicorn's master, which looks after the embedded worker as it does after its own."""

    def __init__(self, server: Server, worker: EmbeddedWorker) -> None:
        self.embedded = worker
        super().__init__(server)

    def manage_workers(self) -> None:
        super().manage_workers()
        self.embedded.keep_running()

    def stop(self, graceful: bool = True) -> None:
        super().stop(graceful)
        self.embedded.stop()


def run_server(
    config: Config, host: str, port: int, workers: int | None = None, **flask: Any
) -> None:
    workspace = Workspace(config)
    app = create_app(workspace)
    app.config.update(flask)
    stats.load_all()
    with workspace.session() as session:
        mail = describe_mail(session, config)
        listener = _listen(host, port)
        address = _address(host, port)
        remember_address(session, config.base_url or address)
        greeting = [f"Secondread is at {address}", mail, *_next_steps(session, config)]
        session.commit()
    # Each forked worker must open connections of its own.
    workspace.engine.dispose()
    # A thread that holds the write lock must not wait 5 ms for one that draws a page.
    sys.setswitchinterval(0.0005)
    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": workers or min(4, max(2, os.cpu_count() or 1)),
        "worker_class": WebProcess,
        "threads": THREADS,
        "graceful_timeout": 10,
        "loglevel": "warning",
        # By default these are in the user's home and in /tmp, and every server has the same socket.
        "control_socket_disable": True,
        "worker_tmp_dir": str(config.home),
        # An open connection is how `restore` knows that the workspace is in use.
        "post_fork": lambda _server, _worker: _connect_early(workspace),
        "when_ready": lambda _server: say("\n".join(greeting)),
    }
    logs.set_up("web")
    server = Server(app, options)
    # A full collection would otherwise walk, and so copy, all that a process is forked with.
    gc.freeze()
    (Arbiter(server) if config.redis_url else Supervisor(server, EmbeddedWorker(config))).run()


def _connect_early(workspace: Workspace) -> None:
    with suppress(DBAPIError):
        workspace.engine.connect().close()


def _listen(host: str, port: int) -> socket.socket:
    """Gunicorn would try for five seconds, then exit 1, which means a failed release."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise Refusal(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port or --host."
        ) from None


def _address(host: str, port: int) -> str:
    if host in ("", "0.0.0.0", "::"):
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _next_steps(session: Session, config: Config) -> list[str]:
    steps = []
    if config.redis_url:
        steps.append("Mail, heavy statistics and large tasks wait for `secondread worker`.")
    if token := first_owner_token(session):
        link = site_address(session, config) + link_path(Purpose.FIRST_OWNER, token)
        steps.append(f"Make the first Owner's account with this one-time link:\n  {link}")
    return steps


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers", type=click.IntRange(1), help="Web processes. By default, 2 to 4.")
def serve(host: str, port: int, workers: int | None) -> None:
    """Serve the workspace's pages and API, and run its jobs unless Redis is set."""
    run_server(Config.from_environment(), host, port, workers)
