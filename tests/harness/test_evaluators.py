import pytest

from secondread.app.files.records import CaseRecord


@pytest.mark.parametrize(
    ("settings", "output", "expected", "value"),
    [
        ({"type": "exact_match"}, " Paris\n", "Paris", True),
        ({"type": "exact_match"}, "paris", "Paris", False),
        ({"type": "exact_match", "ignore_case": True}, "STRASSE", "Straße", True),
        ({"type": "exact_match"}, 42, "42", True),
        ({"type": "exact_match"}, 1.0, 1, True),
        ({"type": "exact_match"}, True, 1, False),
        ({"type": "exact_match"}, {"a": 1, "b": 2}, {"b": 2, "a": 1}, True),
        ({"type": "exact_match"}, "Paris", None, None),
        ({"type": "exact_match", "field": "label"}, {"label": "x", "y": 1}, {"label": "x"}, True),
        ({"type": "exact_match", "field": "label"}, {"label": "x"}, "x", True),
        ({"type": "exact_match", "field": "label"}, "x", "x", False),
        ({"type": "exact_match"}, 42.0, "42", True),
        ({"type": "exact_match"}, "3.1", "3.10", False),
        ({"type": "exact_match"}, True, "TRUE", True),
        ({"type": "exact_match"}, True, "1", False),
        ({"type": "exact_match"}, {"a": [1]}, '{"a": [1]}', True),
        ({"type": "exact_match", "field": "label"}, {"label": "x"}, '{"label": "x"}', True),
        ({"type": "contains"}, "Paris, France", '["Paris", "France"]', True),
        ({"type": "contains"}, "1 source", "[1]", False),
        ({"type": "contains"}, "It is Paris.", "Paris", True),
        ({"type": "contains"}, "Paris", ["Paris", "France"], False),
        ({"type": "contains"}, "anything", " ", None),
        ({"type": "contains", "value": "${5}"}, "costs ${5}", None, True),
        ({"type": "regex", "pattern": r"\[\d+\]"}, "See [12].", None, True),
        ({"type": "regex", "pattern": "^see"}, "See [12].", None, False),
    ],
)
def test_built_in_checks(folder, settings, output, expected, value):
    folder.configure(evaluators=[{"criterion": "ok", **settings}])
    score = folder.execute([CaseRecord("a", "q", output, expected)]).score("a")
    assert (score.value, score.deterministic) == (value, True)


def test_python_evaluator_gives_verdicts_and_scores_and_its_faults_are_missing(folder):
    code = """
        def grade(case):
            results = {"yes": True, "why": {"value": False, "reason": "No."}, "three": 3, "nine": 9}
            return results[case["output"]]
    """
    folder.write("checks.py", code)
    check = {"type": "callable", "criterion": "ok", "callable": "checks:grade"}
    stars = check | {"criterion": "stars", "scale": [1, 5], "judge_version": "2"}
    folder.configure(evaluators=[check | {"deterministic": True}, stars])
    outputs = ["yes", "why", "three", "nine", "raises"]
    kept = folder.execute([CaseRecord(output, "q", output) for output in outputs])
    assert [kept.score(name).value for name in outputs] == [True, False, None, None, None]
    assert [kept.score(name, "stars").value for name in outputs] == [None, None, 3, None, None]
    assert (kept.score("why").reason, kept.score("why").deterministic) == ("No.", True)
    judged = kept.score("three", "stars")
    assert (judged.judge, judged.judge_version, judged.deterministic) == (
        "checks:grade",
        "2",
        False,
    )
