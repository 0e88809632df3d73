"""The worker that needs no Redis: each kind of job is taken straight from the database."""

import threading
from collections.abc import Callable

from secondread.app.workspace import Workspace
from secondread.jobs.job_kinds import JOB_KINDS, JobKind
from secondread.jobs.one_job import run_due
from secondread.jobs.own_process import OwnProcess
from secondread.jobs.upkeep import GRACE_SECONDS, POLL_SECONDS, Upkeep, outlasting_the_database


def work(workspace: Workspace, keep_going: Callable[[], bool]) -> None:
    stop = threading.Event()
    upkeep = Upkeep(workspace)
    threads = [
        threading.Thread(target=_serve_kind, args=(workspace, kind, stop), daemon=True)
        for kind in JOB_KINDS.values()
        if not kind.needs_own_process
    ]
    processes = [
        OwnProcess(workspace, kind) for kind in JOB_KINDS.values() if kind.needs_own_process
    ]
    for thread in threads:
        thread.start()
    while keep_going():
        if not all(thread.is_alive() for thread in threads):
            raise RuntimeError("A thread of the worker has stopped.")
        with outlasting_the_database():
            upkeep.tend()
            for process in processes:
                process.start_if_needed()
        stop.wait(POLL_SECONDS)
    stop.set()
    for process in processes:
        process.stop()
    for thread in threads:
        thread.join(GRACE_SECONDS)


def _serve_kind(workspace: Workspace, kind: JobKind, stop: threading.Event) -> None:
    while not stop.is_set():
        with outlasting_the_database():
            if not run_due(workspace, kind, stop):
                stop.wait(POLL_SECONDS)
