import os
import subprocess
from contextlib import ExitStack

import pytest
from redis import Redis
from sqlalchemy import select

from secondread.app.background import enqueue
from secondread.app.models import Job, StoredStatistic
from secondread.jobs.job_kinds import JOB_KINDS
from tests.support import servers
from tests.support.mishaps import SOUND, Crowd, shared_queue


@pytest.mark.databases("postgresql")
def test_two_servers_and_two_workers_share_one_database_and_one_redis(
    team, redis_server, smtp_server, monkeypatch, tmp_path
):
    monkeypatch.setenv("SECONDREAD_REDIS_URL", redis_server.url)

    def host(name):
        """Hosts share no folder."""
        own = {"SECONDREAD_HOME": str(tmp_path / name)}
        return {"env": os.environ | own, "stdout": subprocess.DEVNULL}

    def jobs():
        return team.session.execute(select(Job.state, Job.attempts)).all()

    with ExitStack() as running, Redis.from_url(redis_server.url) as redis:
        for name in "ab":
            running.enter_context(servers.Process([servers.SECONDREAD, "worker"], **host(name)))
        one, other = (running.enter_context(servers.serve("--workers=1", **host(n))) for n in "cd")
        # Each has an RQ worker for every kind of job.
        servers.wait_until(lambda: redis.scard("rq:workers") == 2 * len(JOB_KINDS), 120)

        queue = shared_queue(team, 8, 60)
        with Crowd(queue, one.port, other.port) as crowd:
            crowd.wait_to_finish()
        assert (crowd.refusals, len(crowd.acknowledged)) == ([], 180)
        assert crowd.audit(team) == SOUND

        # A sign-in and a form from one server are good on the other.
        mover = crowd.reviewers[0]
        mover.connection.close()
        mover.connection.port = other.port
        assert mover.request("POST", "/logout", {"csrf_token": mover.csrf}) == 303

        for _ in range(2):
            enqueue(team.session, "compute_statistic", name="agreement", queue_id=queue.id)
        team.session.commit()
        servers.wait_until(lambda: {state for state, _ in jobs()} == {"done"})
    assert jobs() == [("done", 1)] * 10
    assert team.session.scalars(select(StoredStatistic.version)).all() == [str(queue.version)]
    assert [len(smtp_server.subjects(one.name)) for one in queue.reviewers] == [1] * 8
