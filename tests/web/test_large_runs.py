"""Figures of large runs, which the worker reads once and stores."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from secondread.app import memory
from secondread.app.files.records import CaseRecord
from secondread.app.models import LongRequest, PolicyVersion
from secondread.app.removal.remains import drop_stored_passes
from secondread.app.results.evidence import run_summaries, stored_checks
from secondread.app.web.shared import sizes
from tests.support import servers
from tests.support.team import text_of

JUDGED = "require_validated_evaluators: false\nrules: [{id: r, metric: correct, %s}]"
RUN = "/projects/default/runs/v1"


@pytest.fixture
def large_runs(team, monkeypatch):
    monkeypatch.setattr(run_summaries, "LIGHT_CASES", 5)
    monkeypatch.setattr(sizes, "MANY_CASES", 5)
    team.run(size=40)
    team.run("v0", size=40, judge=lambda _n: False)
    team.policy(JUDGED % "min: 0.3")
    team.policy(JUDGED % "kind: superiority", "compare")


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        (f"{RUN}/gate", "Every rule passes"),
        (f"{RUN}/compare?baseline=v0", "30 cases"),
        (f"{RUN}/compare?baseline=other", "have different inputs"),
        ("/projects/default/compare?baseline=v0&run=v1", "Difference from the baseline"),
        (f"{RUN}/reasons?field=domain&value=b", "domain"),
    ],
)
def test_worker_reads_large_runs_once_and_the_browser_returns_to_its_page(
    team, visit, work, large_runs, address, shown
):
    team.store("other", [CaseRecord("c1", "Another question", "Yes")])
    if "reasons" in address:
        team.label(team.queue(sample=10), "mia", "fail")
    olive = visit("olive")
    progress_page = olive.get(address).location
    assert "Reading the cases" in text_of(olive.get(progress_page))
    work()
    assert olive.get(progress_page).location == address
    # As in a web process, which shares only the database with the worker.
    memory.forget_all()
    assert shown in text_of(olive.get(address))


def test_worker_stores_a_pass_again_after_a_removal_dropped_it(team, visit, work, large_runs):
    olive = visit("olive")
    olive.get(f"{RUN}/gate")
    work()
    drop_stored_passes(team.session)
    team.session.commit()
    team.policy(JUDGED % "min: 0.3, where: {domain: a}")
    olive.get(f"{RUN}/gate")
    work()
    memory.forget_all()
    assert olive.get(f"{RUN}/gate").status_code == 200


def test_worker_reads_a_judges_checks_where_many_are_not_stored(team, visit, work, monkeypatch):
    monkeypatch.setattr(stored_checks, "CASES_PER_CHECK", sizes.MANY_CASES)
    for name in ("a", "b"):
        team.label(team.queue(team.run(name).name, sample=10), "mia", "pass")
    olive = visit("olive")
    address = "/projects/default/runs/b/judge"
    assert olive.get(address).status_code == 303
    work()
    memory.forget_all()
    assert "Its checks in this project" in text_of(olive.get(address))
    team.policy("confidence_level: 0.9\n" + JUDGED % "min: 0.3")
    assert olive.get(address).status_code == 303
    work()
    assert "Its checks in this project" in text_of(olive.get(address))


def test_policy_tried_by_the_worker_is_saved_once_and_says_so(team, visit, work, large_runs):
    olive = visit("olive")
    sent = olive.post("/projects/default/policies/release?run=v1", policy=JUDGED % "min: 0.2")
    work()
    waiting = olive.get(sent.location, follow_redirects=True)
    assert "Reading the cases" in text_of(waiting)
    work()
    assert "Saved." in text_of(olive.get(waiting.request.path, follow_redirects=True))
    assert team.count(PolicyVersion, PolicyVersion.text.contains("0.2")) == 1


def test_program_waits_for_its_first_comparison_of_large_runs(team, app, work, large_runs):
    asked = {"headers": {"Authorization": f"Bearer {team.token()}"}}
    asked["json"] = {"policy": JUDGED % "kind: superiority"}
    compare = partial(app.test_client().post, f"/api/v1{RUN}/compare?baseline=v0", **asked)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(compare)
        servers.wait_until(lambda: team.count(LongRequest))
        work()
        assert first.result().json["decision"] == "PASS"
    memory.forget_all()
    assert compare().json == first.result().json
    assert team.count(LongRequest) == 1
