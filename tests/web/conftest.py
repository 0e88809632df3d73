import pytest

from secondread.app.background import report_alive
from secondread.jobs.job_kinds import JOB_KINDS
from secondread.jobs.one_job import run_due


@pytest.fixture
def work(team):
    """The worker has been heard from, and does its large tasks when this is called."""
    report_alive(team.session)
    team.session.commit()
    return lambda: run_due(team.workspace, JOB_KINDS["long"])
