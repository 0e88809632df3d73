import os
from typing import Any

import click
from flask import Flask
from gunicorn.app.base import BaseApplication

from app.cli.output import say
from app.config import Config
from app.web import create_app
from app.workspace import Workspace


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, options: dict[str, Any]) -> None:
        self.application, self.options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self.application


def run_server(
    config: Config, host: str, port: int, workers: int | None = None, **flask: Any
) -> None:
    workspace = Workspace(config)
    app = create_app(workspace)
    app.config.update(flask)
    # Each forked worker must open connections of its own.
    workspace.engine.dispose()
    options = {
        "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
        "workers": workers or min(4, max(2, os.cpu_count() or 1)),
        "worker_class": "gthread",
        "threads": 4,
        "graceful_timeout": 10,
        "loglevel": "warning",
        "when_ready": lambda _server: say(f"Secondread is at http://{host}:{port}"),
    }
    Server(app, options).run()


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers", type=click.IntRange(1), help="Web processes. By default, 2 to 4.")
def serve(host: str, port: int, workers: int | None) -> None:
    """Serve the workspace's pages and API."""
    run_server(Config.from_environment(), host, port, workers)
