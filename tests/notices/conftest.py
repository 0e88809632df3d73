from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from secondread.app import clock
from secondread.app.notices.webhooks import add_webhook
from secondread.jobs.upkeep import Upkeep
from tests.support.mail import run_jobs
from tests.support.webhooks import Receiver


@pytest.fixture(autouse=True)
def loopback_allowed(no_real_workspace, monkeypatch):
    monkeypatch.setenv("SECONDREAD_WEBHOOK_HOSTS", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def receiver():
    running = Receiver()
    yield running
    running.stop()


@pytest.fixture
def webhook(team, receiver):
    added = add_webhook(team.session, team.workspace.config, team.project, receiver.url)
    team.session.commit()
    return added


@pytest.fixture
def wait(team, monkeypatch):
    """`wait(minutes)` moves the clock on, with a worker that sweeps every half minute."""
    ahead = timedelta()
    later = SimpleNamespace(now=lambda zone: datetime.now(zone) + ahead)
    monkeypatch.setattr(clock, "datetime", later)
    upkeep = Upkeep(team.workspace)

    def pass_time(minutes=2, sweeps=4):
        nonlocal ahead
        for _ in range(sweeps):
            ahead += timedelta(minutes=minutes / sweeps, seconds=1)
            upkeep.tend()
            run_jobs(team.workspace)
            run_jobs(team.workspace)

    return pass_time


@pytest.fixture
def heard(webhook, receiver, wait):
    """What the receiver has got since the last call, once the worker has had two minutes."""

    def since_last_time(minutes=2):
        wait(minutes)
        messages = receiver.verified(webhook.secret)
        receiver.requests.clear()
        return messages

    return since_last_time
