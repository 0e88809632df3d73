"""The worker that needs no Redis: a thread for each lane takes jobs straight from the database."""

import threading
from collections.abc import Callable

from secondread.app.workspace import Workspace
from secondread.jobs.job_kinds import LANES, Lane
from secondread.jobs.one_job import run_job
from secondread.jobs.upkeep import GRACE_SECONDS, POLL_SECONDS, Upkeep, outlasting_the_database


def work(workspace: Workspace, keep_going: Callable[[], bool]) -> None:
    stop = threading.Event()
    upkeep = Upkeep(workspace)
    threads = [
        threading.Thread(target=_serve_lane, args=(workspace, lane, stop), daemon=True)
        for lane in LANES.values()
    ]
    for thread in threads:
        thread.start()
    while keep_going():
        if not all(thread.is_alive() for thread in threads):
            raise RuntimeError("A lane has stopped.")
        with outlasting_the_database():
            upkeep.tend()
        stop.wait(POLL_SECONDS)
    stop.set()
    for thread in threads:
        thread.join(GRACE_SECONDS)


def run_due(workspace: Workspace, lane: Lane, stop: threading.Event | None = None) -> bool:
    """Run the lane's due jobs, and say whether there were any."""
    with workspace.session() as session:
        due = lane.due(session)
    for job_id in due:
        if not (stop and stop.is_set()):
            run_job(workspace, lane, job_id)
    return bool(due)


def _serve_lane(workspace: Workspace, lane: Lane, stop: threading.Event) -> None:
    while not stop.is_set():
        with outlasting_the_database():
            if not run_due(workspace, lane, stop):
                stop.wait(POLL_SECONDS)
