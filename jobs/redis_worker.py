"""The worker on Redis: an RQ worker for each kind of job, and a loop that hands jobs over.

Only this process talks to Redis, so no request waits for it. Whatever Redis loses is still due
in the database, and is handed over again.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from multiprocessing.process import BaseProcess
from secrets import token_hex

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry
from rq import Queue, Worker
from rq.serializers import JSONSerializer

from secondread import stats
from secondread.app.errors import Refusal
from secondread.app.workspace import Workspace
from secondread.jobs import tasks
from secondread.jobs.job_kinds import JOB_KINDS, JobKind
from secondread.jobs.one_job import run_job
from secondread.jobs.upkeep import GRACE_SECONDS, POLL_SECONDS, Upkeep, outlasting_the_database

# RQ names a function and passes it JSON, so each job's process inherits the workspace from here.
_workspace: Workspace


def perform(kind: str, job_id: int) -> None:
    run_job(_workspace, JOB_KINDS[kind], job_id)


def work(workspace: Workspace, keep_going: Callable[[], bool]) -> None:
    global _workspace
    _workspace = workspace
    queues = {kind: queue_of(workspace, kind) for kind in JOB_KINDS.values()}
    tasks.preload()
    stats.load_all()
    upkeep = Upkeep(workspace)
    workers: dict[JobKind, BaseProcess] = {}
    try:
        while keep_going():
            with outlasting_the_database():
                try:
                    for kind, queue in queues.items():
                        hand_over(workspace, kind, queue)
                        if kind not in workers or not workers[kind].is_alive():
                            workers[kind] = _start_worker(workspace, kind)
                except RedisError as error:
                    upkeep.tend(f"Redis is not answering ({type(error).__name__}).")
                else:
                    upkeep.tend()
            time.sleep(POLL_SECONDS)
    finally:
        for worker in workers.values():
            worker.terminate()
        # After one signal RQ finishes its job, which can take hours. At a second it leaves.
        for worker in workers.values():
            worker.join(GRACE_SECONDS)
            worker.terminate()


def queue_of(workspace: Workspace, kind: JobKind) -> Queue:
    try:
        redis = Redis.from_url(
            workspace.config.redis_url or "",
            socket_timeout=5,
            socket_connect_timeout=5,
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError:
        raise Refusal("SECONDREAD_REDIS_URL: write it as redis://HOST:PORT/NUMBER.") from None
    # Workspaces that share a Redis number their jobs alike, so each has queues of its own.
    own = sha256(workspace.secret_key.encode()).hexdigest()[:8]
    return Queue(f"secondread-{own}-{kind.name}", redis, serializer=JSONSerializer)


def hand_over(workspace: Workspace, kind: JobKind, queue: Queue) -> None:
    queued = {name.partition("-")[0] for name in queue.job_ids}
    with workspace.session() as session:
        due = kind.due(session)
    for job_id in due:
        if str(job_id) not in queued:
            queue.enqueue_call(
                perform,
                (kind.name, job_id),
                job_id=f"{job_id}-{token_hex(6)}",
                timeout=kind.timeout_seconds,
                result_ttl=0,
                failure_ttl=3600,
            )


class _Worker(Worker):
    max_connection_wait_time = 4.0

    def subscribe(self) -> None:
        """Listen for no commands.

        Nothing sends it RQ's commands, and their listener can take a minute to stop.
        """


def _start_worker(workspace: Workspace, kind: JobKind) -> BaseProcess:
    # No database connection may cross a fork.
    workspace.engine.dispose()
    forking = multiprocessing.get_context("fork")
    worker = forking.Process(target=_serve_kind, args=(workspace, kind, os.getpid()))
    worker.start()
    return worker


def _serve_kind(workspace: Workspace, kind: JobKind, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        while True:
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(GRACE_SECONDS)

    # RQ drops its job on a second signal, so Ctrl-C must reach it only through the parent.
    os.setpgrp()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
    queue = queue_of(workspace, kind)
    # The parent reports a lost Redis, and starts this worker again once it is back.
    with suppress(RedisError):
        worker = _Worker([queue], connection=queue.connection, serializer=JSONSerializer)
        worker.work(logging_level="WARNING")
