import socket
import subprocess
import sys

import httpx
import pytest
from sqlalchemy import text

from secondread.app.background import enqueue, report_alive
from secondread.app.models import Job
from tests.support import servers
from tests.support.live_reviewers import Reviewer
from tests.support.team import PASSWORD


@pytest.mark.databases("postgresql")
def test_health_follows_the_database_and_tells_of_the_worker(team, app, cluster):
    def health():
        reply = app.test_client().get("/health")
        assert "Set-Cookie" not in reply.headers
        return reply.status_code, reply.json

    assert health() == (200, {"status": "ok", "database": "ok", "worker": "silent"})
    report_alive(team.session)
    team.session.commit()
    cluster.stop()
    try:
        assert health() == (503, {"status": "down", "database": "unreachable"})
    finally:
        cluster.start()
    assert health() == (200, {"status": "ok", "database": "ok", "worker": "ok"})
    team.session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    team.session.commit()
    assert health()[0] == 503


@pytest.mark.databases("sqlite", "postgresql")
def test_log_of_work_and_of_errors_holds_no_secret_link_or_case(team, tmp_path):
    team.run(says="PRIVATE")
    queue, token = team.queue(), team.token()
    broken = team.queue(kind="annotation")
    # Reading these settings fails with an error that quotes them.
    broken.settings = '{"questions": "PRIVATE"}'
    enqueue(team.session, "compute_statistic", name="agreement", queue_id=broken.id)
    team.session.commit()
    with (
        (tmp_path / "log").open("w") as log,
        servers.serve(stdout=log, stderr=subprocess.STDOUT) as server,
    ):
        mia = Reviewer(server.port, "mia")
        mia.open(queue.id)
        mia.label([{"value": "pass", "note": "PRIVATE"}])
        assert mia.request("GET", f"/queues/{broken.id}/review?search=PRIVATE") == 500
        assert mia.request("GET", "/reset?token=PRIVATE") == 404
        httpx.get(f"{server.url}/api/v1/projects", headers={"Authorization": f"Bearer {token}"})
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(b"GET /join?token=PRIVATE and PRIVATE\r\n\r\n")
            assert b" 400 " in connection.recv(100)
        failed = team.session.query(Job.error).filter_by(task="compute_statistic")
        servers.wait_until(failed.scalar)

    written = (tmp_path / "log").read_text()
    secrets = ["PRIVATE", PASSWORD, token, team.workspace.secret_key, "postgresql://"]
    secrets += [cookie.partition("=")[2] for cookie in mia.cookies.values()]
    assert [secret for secret in secrets if secret in written] == []
    for useful in (
        f"/queues/{broken.id}/review",
        "compute_statistic",
        "ValidationError",
        "settings.py",
    ):
        assert useful in written


def test_error_that_stops_a_process_or_thread_is_logged_without_its_text():
    script = (
        "import sys, threading; from app import logs; logs.set_up('test')\n"
        "thread = threading.Thread(target=int, args=sys.argv[1:]); thread.start(); thread.join()\n"
        "try: {}[sys.argv[1]]\n"
        "except KeyError as error: raise RuntimeError(error)"
    )
    stopped = subprocess.run(
        [sys.executable, "-c", script, "PRIVATE"], capture_output=True, text=True
    )
    assert "PRIVATE" not in stopped.stderr
    assert all(kind in stopped.stderr for kind in ("ValueError", "KeyError", "RuntimeError"))
