import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from secondread.app import clock
from secondread.app.background import enqueue, retry_stuck
from secondread.app.models import Job
from secondread.jobs import database_worker, one_job, tasks
from secondread.jobs.job_kinds import JOB_KINDS
from secondread.jobs.upkeep import Upkeep, prune
from tests.support.mail import folder_mail, run_jobs
from tests.support.servers import wait_until
from tests.support.team import text_of

KIND = JOB_KINDS["statistics"]


def jobs_of(team):
    team.session.expire_all()
    return team.session.scalars(select(Job).order_by(Job.id)).all()


def set_jobs(team, **values):
    team.session.execute(update(Job).values(values))
    team.session.commit()


@pytest.fixture
def slow(team, monkeypatch):
    """A job that runs until the test lets it finish."""

    class Slow:
        def __init__(self):
            self.runs, self.finish = [], threading.Event()

        def __call__(self, _session, _config, job):
            self.runs.append(job.id)
            assert self.finish.wait(60)

    monkeypatch.setitem(tasks.TASKS, "slow", task := Slow())
    enqueue(team.session, "slow")
    team.session.commit()
    yield task
    task.finish.set()


def test_job_goes_when_its_transaction_is_rolled_back(team):
    enqueue(team.session, "send_reset", account_id=team.accounts["mia"].id)
    team.session.flush()
    team.session.rollback()
    assert folder_mail(team.workspace) == []


def test_of_several_workers_handed_one_job_only_one_runs_it(team, slow):
    (job,) = jobs_of(team)
    with ThreadPoolExecutor(4) as pool:
        workers = [pool.submit(one_job.run_job, team.workspace, KIND, job.id) for _ in range(4)]
        wait_until(lambda: sum(worker.done() for worker in workers) == 3)
        Upkeep(team.workspace).tend()
        assert jobs_of(team)[0].state == "running"
        slow.finish.set()
    assert (slow.runs, jobs_of(team)[0].state) == ([job.id], "done")


def test_long_job_keeps_its_claim_and_holds_up_no_mail(team, visit, slow, monkeypatch):
    monkeypatch.setattr(one_job, "RENEWAL_SECONDS", 0.02)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(database_worker.work, team.workspace, lambda: not slow.finish.is_set())
        try:
            wait_until(lambda: slow.runs)
            claimed_until = jobs_of(team)[0].run_after
            visit().post("/forgot", name="mia")
            wait_until(lambda: [job.state for job in jobs_of(team)] == ["running", "done"])
            wait_until(lambda: jobs_of(team)[0].run_after > claimed_until)
        finally:
            slow.finish.set()


def test_job_of_a_worker_on_another_machine_returns_when_its_claim_lapses(team, slow):
    lapse = clock.now() + timedelta(minutes=1)
    set_jobs(team, state="running", attempts=1, claimed_by="elsewhere 7 1", run_after=lapse)
    Upkeep(team.workspace).tend()
    assert jobs_of(team)[0].state == "running"
    set_jobs(team, run_after=clock.now())
    Upkeep(team.workspace).tend()
    assert jobs_of(team)[0].state == "waiting"


def test_broken_statistic_fails_after_five_tries_and_shows_no_content(team, visit, monkeypatch):
    monkeypatch.setitem(tasks.TASKS, "broken", lambda *_given: int("private words"))
    enqueue(team.session, "broken")
    for _ in range(7):
        set_jobs(team, run_after=clock.now())
        run_jobs(team.workspace)
    assert [(job.state, job.attempts) for job in jobs_of(team)] == [("failed", 5)]
    page = text_of(visit("adam").get("/admin/mail"))
    assert "ValueError" in page
    assert "private words" not in page
    retry_stuck(team.session)
    assert jobs_of(team)[0].state == "waiting"


def test_old_finished_jobs_and_their_files_are_pruned_but_failed_mail_stays(team, monkeypatch):
    for _ in range(2):
        enqueue(team.session, "send_reset", account_id=team.accounts["mia"].id)
    team.session.commit()
    run_jobs(team.workspace)
    jobs_of(team)[0].state = "failed"
    team.session.commit()
    prune(team.session, team.workspace.config)
    team.session.commit()
    assert len(jobs_of(team)) == len(folder_mail(team.workspace)) == 2
    later = clock.now() + timedelta(days=32)
    monkeypatch.setattr(clock, "now", lambda: later)
    prune(team.session, team.workspace.config)
    team.session.commit()
    assert ([job.state for job in jobs_of(team)], folder_mail(team.workspace)) == (["failed"], [])


def test_admins_see_when_the_worker_falls_silent(team, visit, monkeypatch):
    Upkeep(team.workspace).tend()
    visit().post("/forgot", name="mia")
    assert "Worker Running" in text_of(visit("adam").get("/admin/mail"))
    later = clock.now() + timedelta(minutes=2)
    monkeypatch.setattr(clock, "now", lambda: later)
    page = text_of(visit("adam").get("/admin/mail"))
    assert "The worker is silent" in page
    assert "Mail stuck" in page
