"""Two runs that were not held to one standard."""

from secondread.app.files.records import CaseRecord, ScoreRecord

BETTER = "rules: [{id: better, metric: correct, kind: superiority}]"


def answering(team, name, answer, expected, *, in_file=True):
    """A hundred cases. The first thirty get this answer and expect that, and the rest are right."""
    cases = []
    for n in range(100):
        said, right = (answer, expected) if n < 30 else ("Yes", "Yes")
        case = CaseRecord(f"c{n}", f"Question {n}", said, right if in_file else None)
        case.scores["correct"] = ScoreRecord(said == right, deterministic=True)
        cases.append(case)
    return team.store(name, cases)


def test_correcting_the_expected_answers_is_no_improvement(team, cli):
    baseline = answering(team, "v1", "Paris", "Rome")
    [rule] = team.gate(answering(team, "v2", "Paris", "Paris"), BETTER, baseline).rules
    assert (rule.decision, rule.reason) == ("MANUAL_REVIEW", "scored_differently")
    assert "differs in 30 cases" in rule.sentence and "baseline again" in rule.next_step.text
    team.policy(BETTER, "compare")
    assert cli("compare", "v2", "--baseline", "v1", "--record", "record.json").code == 4
    assert cli("verify", "record.json").code == 0

    for name, in_file in (("v3", True), ("v4", False)):
        mended = answering(team, name, "Rome", "Rome", in_file=in_file)
        assert team.gate(mended, BETTER, baseline).decision == "PASS"
