"""Identical answers in a comparison are ties."""

import pytest

from secondread.app.results.exports import export_rows
from secondread.app.results.records.verify import verify
from tests.support.team import text_of
from tests.support.weekly_runs import finished, record_of, served, week

PREFERRED = """
metrics: [{id: liked, type: human_preference, criterion: correct}]
rules: [{id: no-worse, metric: liked, kind: non_inferiority, margin: 0.2}]
"""


@pytest.mark.parametrize("question", ["preference", "paired_verdict"])
def test_identical_answers_are_ties_and_are_never_served(team, visit, question):
    policy = (
        PREFERRED if question == "preference" else PREFERRED.replace("preference", "difference")
    )
    better = "candidate" if question == "preference" else {"candidate": "pass", "baseline": "fail"}
    baseline = week(team, "v1", size=50, errors={49})
    run = week(team, "v2", changed=range(5), size=50, errors={49})
    queue = finished(team, "v2", better, baseline="v1", question=question, carry=False)
    assert served(team, queue) == {f"c{n}" for n in range(5)}
    result = team.gate(run, policy, baseline)
    [rule] = result.rules
    assert (rule.decision, rule.counts.tied, rule.counts.missing) == ("PASS", 44, 1)
    assert rule.interval.estimate == pytest.approx(5 / 49)
    record = record_of(team, run, policy, baseline)
    assert (record["result"], verify(record, "it").problems) == (result.as_json(), [])
    columns, rows = export_rows(team.session, queue, "values")
    assert [row[columns.index("state")] for row in rows].count("tied") == 44

    page = visit("olive").get("/projects/default/runs/v2/compare?baseline=v1")
    assert "44 ties with identical answers" in text_of(page)

    week(team, "v3", changed={7}, size=50)
    assert team.queue("v2", baseline="v1", question=question).item_count == 0
    assert team.queue("v2", baseline="v3", question=question).item_count == 1


def test_ties_in_long_groups_weigh_their_cases(team):
    def group(n):
        return f"g{min(n, 30)}"

    baseline = week(team, "v1", size=400, group=group)
    run = week(team, "v2", changed=range(30), size=400, group=group)
    finished(team, "v2", "candidate", baseline="v1")
    [rule] = team.gate(run, PREFERRED, baseline).rules
    assert (rule.decision, rule.counts.tied, rule.counts.groups) == ("PASS", 1, 31)
