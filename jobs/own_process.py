"""A process for one kind of job. It runs only while there are some, and so gives memory back."""

import multiprocessing
import os
import signal
import threading
import time
from multiprocessing.process import BaseProcess

from secondread.app import logs
from secondread.app.config import Config
from secondread.app.workspace import Workspace
from secondread.jobs.job_kinds import JOB_KINDS, JobKind
from secondread.jobs.one_job import run_due
from secondread.jobs.upkeep import POLL_SECONDS, outlasting_the_database

# Starting takes a second or two, which someone at work on a large run should pay only once.
IDLE_SECONDS = 300
# Someone is waiting for each of these jobs.
LOOK_EVERY_SECONDS = 0.1


class OwnProcess:
    def __init__(self, workspace: Workspace, kind: JobKind) -> None:
        self.workspace = workspace
        self.kind = kind
        self.process: BaseProcess | None = None

    def start_if_needed(self) -> None:
        if self.process and self.process.is_alive():
            return
        with self.workspace.session() as session:
            if not self.kind.due(session):
                return
        # A fork would copy the locks that the worker's threads hold.
        self.process = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(self.workspace.config, self.kind.name, os.getpid()), daemon=True
        )
        self.process.start()

    def stop(self) -> None:
        if self.process:
            self.process.terminate()


def _serve(config: Config, kind_name: str, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    logs.set_up("worker")
    workspace = Workspace(config)
    kind = JOB_KINDS[kind_name]
    worked_at = time.monotonic()
    while time.monotonic() - worked_at < IDLE_SECONDS:
        with outlasting_the_database():
            if run_due(workspace, kind):
                worked_at = time.monotonic()
        time.sleep(LOOK_EVERY_SECONDS)
