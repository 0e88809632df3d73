"""Starting the worker. It is always a process of its own, because the app never imports `jobs`."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from urllib.parse import urlsplit

import click
from sqlalchemy.orm import Session

from secondread.app.cli.context import local_session
from secondread.app.cli.output import say, warn
from secondread.app.config import Config
from secondread.app.errors import Refusal
from secondread.app.mail.settings import smtp_server

# -P keeps the working folder off the path: it may hold the user's own app.py or jobs.py.
COMMAND = [sys.executable, "-P", "-m", "secondread.jobs"]
RESTART_SECONDS = 3


class EmbeddedWorker:
    """The worker that `serve` keeps running. It leaves by itself if the server is killed."""

    def __init__(self, config: Config) -> None:
        self.settings = json.dumps(asdict(config), default=str).encode()
        self.process: subprocess.Popen[bytes] | None = None
        self.next_start = 0.0

    def keep_running(self) -> None:
        if (self.process and self.process.poll() is None) or time.monotonic() < self.next_start:
            return
        if self.process:
            warn("The worker stopped, and is being started again.")
        self.next_start = time.monotonic() + RESTART_SECONDS
        # Settings hold passwords, so they go through a pipe and not on the command line.
        self.process = subprocess.Popen([*COMMAND, str(os.getpid())], stdin=subprocess.PIPE)
        assert self.process.stdin
        with suppress(BrokenPipeError), self.process.stdin as pipe:
            pipe.write(self.settings)

    def stop(self) -> None:
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(6)
            except subprocess.TimeoutExpired:
                self.process.kill()


def describe_mail(session: Session, config: Config) -> str:
    """Where mail goes. Settings that could send none, or only dead links, are refused."""
    if config.base_url and not _is_web_address(config.base_url):
        raise Refusal("SECONDREAD_BASE_URL: write it in full, as https://review.example.org.")
    if server := smtp_server(session, config):
        return f"Mail goes to {server.host}:{server.port}."
    return f"No SMTP server is set, so mail is written to {config.mail_folder}"


def _is_web_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


@click.command()
def worker() -> None:
    """Send mail, compute heavy statistics, and do large imports, draws and exports.

    With SECONDREAD_REDIS_URL this is an RQ worker. Without it, `serve` runs a worker of its own,
    and this is needed only beside another WSGI server.
    """
    config = Config.from_environment()
    with local_session() as session:
        say(describe_mail(session, config))
    say(f"Taking jobs {'through Redis' if config.redis_url else 'from the database'}.")
    os.execv(COMMAND[0], COMMAND)
