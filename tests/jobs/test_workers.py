"""The workers as real processes."""

import os
import re
import signal
import socket
import subprocess

import httpx
import pytest
from redis import Redis
from sqlalchemy import select

from secondread.app.background import enqueue, worker_status
from secondread.app.config import Config
from secondread.app.models import Job, StoredStatistic
from secondread.app.models.processes import has_gone
from secondread.app.results.heavy_statistics import LIGHT_LABELS
from secondread.app.workspace import Workspace
from tests.support import servers
from tests.support.mail import link_in, parse
from tests.support.servers import SECONDREAD, Process, wait_until


def last_job(team):
    team.session.expire_all()
    return team.session.scalar(select(Job).order_by(Job.id.desc()))


def jobs_done_by_rq(redis):
    workers = redis.keys("rq:worker:*")
    return sum(
        int(redis.hget(key, "successful_job_count") or 0)
        for key in workers
        if redis.type(key) == b"hash"
    )


def test_mail_outlasts_the_loss_of_redis_the_rq_worker_and_the_smtp_server(
    team, visit, redis_server, smtp_server, monkeypatch
):
    monkeypatch.setenv("SECONDREAD_REDIS_URL", redis_server.url)
    team.run()
    visit("mo").post("/account/emails", review_emails="off")
    opened = []

    def open_queue(name):
        team.queue(name=name, kind="flagged", reviewers=["mia", "mo"])
        opened.append(f"Please review: {name}")

    def all_arrived():
        return smtp_server.subjects("mia") == opened and last_job(team).state == "done"

    with Process([SECONDREAD, "worker"]) as worker:
        open_queue("All up")
        wait_until(all_arrived)
        with Redis.from_url(redis_server.url) as redis:
            wait_until(lambda: jobs_done_by_rq(redis))

        redis_server.kill()
        open_queue("Redis down")
        wait_until(lambda: worker_status(team.session).problem)
        assert "Redis is not answering" in visit("adam").get("/admin/mail").text
        assert last_job(team).state == "waiting"
        redis_server.start()
        wait_until(all_arrived)

        smtp_server.stop()
        open_queue("SMTP down")
        wait_until(lambda: last_job(team).error)

        # The worker is killed in the middle of a letter, which a mute server holds up.
        with socket.create_server(("127.0.0.1", smtp_server.port)) as mute:
            mute.settimeout(60)
            connection, _ = mute.accept()
            sender = last_job(team).claimed_by
            worker.kill()
            os.kill(int(sender.split()[-2]), signal.SIGKILL)
            connection.close()
        smtp_server.start()
        worker.start()
        wait_until(all_arrived)

        worker.kill()
        open_queue("Worker down")
        worker.start()
        wait_until(all_arrived)

        enqueue(team.session, "compute_statistic", name="agreement", queue_id=1)
        team.session.commit()
        wait_until(lambda: team.session.scalar(select(StoredStatistic.name)))

        # Asked to stop, it does not wait out a job that hangs, which the next worker will get.
        smtp_server.stop()
        with socket.create_server(("127.0.0.1", smtp_server.port)) as mute:
            mute.settimeout(60)
            open_queue("Stopping")
            with mute.accept()[0]:
                worker.process.terminate()
                assert worker.process.wait(60) == 0
        assert last_job(team).state == "running" and has_gone(last_job(team).claimed_by)
    assert smtp_server.subjects("mo") == []


def test_embedded_worker_ignores_the_users_modules_is_restarted_and_dies_with_the_server(
    team, visit, tmp_path
):
    for name in ("app", "jobs", "stats"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")

    def worker_that_mails(name):
        visit().post("/forgot", name=name)
        wait_until(lambda: last_job(team).state == "done")
        return last_job(team).claimed_by

    with servers.serve("--workers", "1", cwd=tmp_path) as server:
        first = worker_that_mails("mia")
        (letter,) = team.workspace.config.mail_folder.iterdir()
        body = parse(letter.read_bytes()).get_content()
        assert server.url + link_in(body) in body
        os.kill(int(first.split()[-2]), signal.SIGKILL)
        second = worker_that_mails("max")
        assert second != first
        os.kill(server.process.pid, signal.SIGKILL)
        wait_until(lambda: has_gone(second))


@pytest.mark.databases("sqlite")
def test_new_workspace_serves_beside_another_prints_its_owners_link_and_stops_cleanly(
    server, tmp_path
):
    home, users_home = tmp_path / "second", tmp_path / "user"
    users_home.mkdir()
    places = {"HOME": users_home, "XDG_RUNTIME_DIR": users_home, "SECONDREAD_HOME": home}
    environment = os.environ | {name: str(place) for name, place in places.items()}
    with servers.serve(env=environment, stdout=subprocess.PIPE, text=True) as second:
        link = next(line.strip() for line in second.process.stdout if "token=" in line)
        assert link.startswith(second.url)
        assert "first Owner" in httpx.get(link, timeout=60, trust_env=False).text
        elsewhere = httpx.get(server.url + link_in(link), timeout=60, trust_env=False)
        assert elsewhere.status_code == 404
        workspace = Workspace(Config(home))
        with workspace.session() as session:
            wait_until(lambda: not worker_status(session).silent)
        workspace.engine.dispose()
        second.process.terminate()
        # The worker shares this pipe, which ends only when it has gone too.
        second.process.communicate(timeout=60)
        assert second.process.returncode == 0
    assert list(users_home.iterdir()) == []


def test_port_in_use_is_refused(workspace, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("serve", "--port", port)
    assert result.code == 2
    assert f"port {port}: Address already in use. Choose another" in result.err


def test_worker_fills_in_a_heavy_statistic_on_the_queues_page(team, browse):
    team.run(size=4)
    queue = team.queue(reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", "pass")
    team.label(queue, "max", lambda key: "pass" if int(key[1:]) % 2 else "fail")
    # The count alone decides that it is heavy, and thousands of real labels would take seconds.
    queue.label_count = LIGHT_LABELS + 1
    team.session.commit()
    page = browse("adam")
    assert "Working out the agreement" in page.goto(f"/queues/{queue.id}").text()
    page.get_by_text(re.compile(r"^50\.0%")).wait_for()
    assert last_job(team).task == "compute_statistic"
