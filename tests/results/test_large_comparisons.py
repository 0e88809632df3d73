import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select

from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.models import StoredStatistic
from secondread.app.results.evidence.run_summaries import LIGHT_CASES
from secondread.app.runs.queries import find_run

POLICY = """
require_validated_evaluators: false
rules: [{id: r, metric: correct, kind: superiority}]
"""


def test_worker_pairs_large_runs_once_and_the_page_fills_in(team, browse):
    for name, fails in (("old", 10), ("new", 3)):
        scores = ({"correct": ScoreRecord(n >= fails)} for n in range(LIGHT_CASES + 1))
        team.store(name, (CaseRecord(str(n), "q", name, scores=s) for n, s in enumerate(scores)))
    page = browse("olive", "/projects/default/runs/new/compare?baseline=old")
    assert "Pairing the 5,001 cases" in page.inner_text("main")
    expect(page.locator("#versions")).to_contain_text("7 cases", timeout=60_000)
    assert page.locator("h1").count() == 1

    passes = select(func.count()).select_from(StoredStatistic)
    made = team.session.scalar(passes)
    result = team.gate(
        find_run(team.session, team.project, "new"),
        POLICY,
        find_run(team.session, team.project, "old"),
    )
    assert result.rules[0].interval.estimate == pytest.approx(7 / 5001)
    assert team.session.scalar(passes) == made
