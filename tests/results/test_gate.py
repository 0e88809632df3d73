import json
import re

import pytest

from secondread import stats
from secondread.app.files.records import CaseRecord, ScoreRecord
from tests.support.team import number_of, text_of

GATE = "/projects/default/runs/v1/gate"


def rule(settings, **more):
    lines = [f"{key}: {value}" for key, value in more.items()]
    people = "metrics: [{id: people, type: human_rate, criterion: correct}]"
    return "\n".join([*lines, people, f"rules: [{{id: r, {settings}}}]"])


@pytest.fixture
def gate(cli, tmp_path):
    def run(policy, *arguments):
        (tmp_path / "release.yaml").write_text(policy)
        return cli("gate", *(arguments or ["v1"]))

    return run


@pytest.mark.parametrize(
    ("ask", "decision", "code"),
    [
        ("min: 0.76", "PASS", 0),
        ("min: 0.77", "INSUFFICIENT_EVIDENCE", 3),
        ("min: 0.92", "FAIL", 1),
        ("max: 0.92", "PASS", 0),
        ("max: 0.76", "FAIL", 1),
    ],
)
def test_deterministic_check_decides_directly(team, gate, ask, decision, code):
    team.run(size=100, judge=lambda n: n < 85, deterministic=True)
    result = gate(rule(f"metric: correct, {ask}"))
    assert (result.code, result.out.split(":")[0]) == (code, decision)


def test_errors_widen_the_interval_and_are_never_failures(team):
    run = team.run(size=1000, judge=lambda n: n < 800, errors=range(862, 1000), deterministic=True)
    (result,) = team.gate(run, rule("metric: correct, min: 0.5")).as_json()["rules"]
    assert result["counts"] == {"total": 1000, "eligible": 1000, "observed": 862, "missing": 138}
    assert result["estimate"] == pytest.approx(800 / 862)
    assert (result["lower"], result["upper"]) == pytest.approx((0.7738, 0.9521), abs=1e-3)
    strict = team.gate(run, rule("metric: correct, min: 0.5, max_missing_fraction: 0.05"))
    assert (strict.decision, strict.rules[0].reason) == (
        "INSUFFICIENT_EVIDENCE",
        "too_much_missing",
    )


def test_unchecked_judge_decides_nothing_unless_the_policy_says_so(team, gate):
    team.run(size=200)
    held = gate(rule("metric: correct, min: 0.5"))
    assert held.code == 4
    assert "judge_not_checked" in held.out
    assert "secondread review v1 --criterion correct" in held.out
    assert gate(rule("metric: correct, min: 0.5", require_validated_evaluators="false")).code == 0


def test_people_overrule_a_lenient_judge_whose_rate_stands_beside_theirs(team):
    run = team.run(size=200, judge=lambda n: n % 20 != 0)
    team.label(team.queue(), "mia", lambda key: "pass" if number_of(key) % 2 else "fail")
    (result,) = team.gate(run, rule("metric: correct, min: 0.75")).rules
    assert (result.decision, result.read_from) == ("FAIL", "people")
    assert (result.interval.estimate, result.judge_estimate) == pytest.approx((0.5, 0.95))


def test_uniform_sample_is_clopper_pearson_with_unlabelled_cases_at_their_worst(team):
    run = team.run(size=200)
    queue = team.queue(sample=50, draw="uniform")
    team.label(queue, "mia", "pass", only=[item.case_key for item in team.items(queue)[:40]])
    (result,) = team.gate(run, rule("metric: people, min: 0.9")).as_json()["rules"]
    expected = stats.rate_interval(40, 0, missing=10)
    assert (result["lower"], result["upper"]) == pytest.approx((expected.lower, 1), abs=1e-9)
    assert result["counts"] == {"total": 200, "eligible": 50, "observed": 40, "missing": 10}
    assert result["next_step"]["text"].startswith("Finish")


def test_cases_with_no_answer_weigh_their_share_of_the_suite(team):
    run = team.run(size=1000, errors=range(20))
    team.label(team.queue(sample=30, draw="uniform"), "mia", "pass")
    policy = rule("metric: people, min: 0.8, max_missing_fraction: 0.05")
    (result,) = team.gate(run, policy).as_json()["rules"]
    assert result["counts"] == {"total": 1000, "eligible": 50, "observed": 30, "missing": 20}
    assert (result["decision"], result["missing_fraction"]) == ("PASS", pytest.approx(0.02))


def test_nothing_observed_is_insufficient_even_against_a_floor_of_zero(team):
    (result,) = team.gate(team.run(), rule("metric: people, min: 0")).rules
    assert (result.decision, result.reason) == ("INSUFFICIENT_EVIDENCE", "nothing_observed")
    assert result.interval.estimate is None


@pytest.mark.parametrize(
    ("block_on", "code"),
    [
        ("[FAIL, MANUAL_REVIEW, INSUFFICIENT_EVIDENCE]", 1),
        ("[MANUAL_REVIEW, INSUFFICIENT_EVIDENCE]", 4),
        ("[INSUFFICIENT_EVIDENCE]", 3),
        ("[]", 0),
    ],
)
def test_exit_code_is_the_first_decision_that_blocks(team, gate, block_on, code):
    scores = {"correct": ScoreRecord(True), "exact": ScoreRecord(False, deterministic=True)}
    team.store("v1", [CaseRecord(f"c{n}", "q", "a", scores=scores) for n in range(30)])
    policy = f"""
block_on: {block_on}
metrics: [{{id: people, type: human_rate, criterion: correct}}]
rules:
  - {{id: a, metric: people, min: 0.5}}
  - {{id: b, metric: correct, min: 0.5}}
  - {{id: c, metric: exact, min: 0.5}}
"""
    result = gate(policy, "v1", "--json")
    assert (result.code, json.loads(result.out)["decision"]) == (code, "FAIL")


@pytest.mark.parametrize("state", ["PARTIAL", "CANCELLED", "RUN_ERROR"])
def test_run_that_did_not_complete_has_no_decision_and_looks_like_no_failure(
    team, gate, visit, state
):
    team.store("v1", [], state)
    policy = rule("metric: correct, min: 0.5")
    team.policy(policy)
    result = json.loads(gate(policy, "v1", "--json").out)
    assert (result["run_status"], result["decision"], result["exit_code"]) == (state, None, 5)
    for page in (visit("olive").get(GATE), visit("olive").get("/projects/default")):
        assert "fail" not in text_of(page).lower()
        assert not re.search(r"\bbad\b", page.text)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("rules: []", "rules: none has min, max or max_failures"),
        (rule("metric: correct, kind: superiority"), "rules: none has min, max or max_failures"),
        (rule("metric: correct, minimum: 0.5"), "rules[0].minimum: unknown key"),
        (rule("metric: corect, min: 0.5"), "'corect' is neither a criterion"),
        (rule("metric: correct, min: 75"), "min: 75 is outside the metric's range, 0 to 1"),
        (rule("metric: people, min: -1"), "min: -1 is outside the metric's range"),
        (rule("metric: correct, min: .nan"), "rules[0].min"),
        (rule("metric: correct, min: true"), "rules[0].min"),
        (rule("metric: correct, min: 0.5, max_missing_fraction: "), "fraction: give it a value"),
        (rule("metric: correct"), "exactly one of min, max, max_failures and kind"),
        (rule("metric: correct, min: 0.5, min: 0.1"), "duplicate key"),
        (rule("metric: correct, min: 0.5}, {id: r, metric: people, min: 0.5"), "used twice"),
        (rule("metric: correct, min: 0.5", confidence_level=0.5), "from 0.8 to 0.999"),
        (rule("metric: correct, min: 0.5", block_on="[FAILED]"), "block_on[0]"),
        (rule("metric: correct, min: 0.5", version=2), "version"),
        ("rules: [", "line 1"),
        ("", "must hold settings"),
    ],
)
def test_policy_cannot_pass_by_accident(team, gate, policy, cause):
    team.run(deterministic=True)
    result = gate(policy)
    assert (result.code, result.out) == (2, "")
    assert "release.yaml" in result.err
    assert cause in result.err


def test_quoted_numbers_in_a_policy_read_as_numbers(team, gate):
    team.run(size=100, deterministic=True)
    assert gate(rule('metric: correct, min: "0.5"', version='"1"')).code == 0


def test_number_with_no_declared_scale_cannot_be_gated(team, gate):
    team.run(judge=lambda n: n / 2, deterministic=True)
    team.run("scaled", judge=lambda n: 4.0 + n % 2, deterministic=True, scale=(1, 5))
    refused = gate(rule("metric: correct, min: 3"))
    assert (refused.code, "no declared scale" in refused.err) == (2, True)
    assert gate(rule("metric: correct, min: 3"), "scaled").code == 0


def test_unknown_run_or_policy_file_is_a_wrong_call(team, cli):
    team.run()
    assert cli("gate", "v2").code == cli("gate", "v1").code == cli("gate").code == 2
    assert "cannot be read" in cli("gate", "v1", "--policy", "absent.yaml").err


def test_broken_database_exits_as_infrastructure(cli, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "secondread.db").write_text("This is no database. " * 100)
    assert cli("gate", "v1").code == 5


def test_json_endpoint_needs_an_admins_token(team, app):
    team.run()
    team.policy(rule("metric: people, min: 0.5"))
    tokens = {"olive": 200, "mia": 403}
    get = app.test_client().get
    for name, status in tokens.items():
        headers = {"Authorization": f"Bearer {team.token(name)}"}
        assert get(f"/api/v1{GATE}", headers=headers).status_code == status
    assert get(f"/api/v1{GATE}", headers={"Authorization": "Bearer sr_x"}).status_code == 401


def test_policy_editor_keeps_history_and_keeps_a_bad_draft_on_the_page(team, visit):
    editor, olive = "/projects/default/policies/release", visit("olive")
    for floor in (0.61, 0.62):
        assert olive.post(editor, policy=rule(f"metric: people, min: {floor}")).status_code == 303
    refused = olive.post(editor, policy=rule("metric: people, min: 63"))
    assert refused.status_code == 422
    assert "min: 63}" in refused.text
    page = olive.get(editor).text
    assert ("0.61" in page, "0.62" in page, "min: 63" in page) == (True, True, False)
