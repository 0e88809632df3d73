import io
import json
from collections import Counter

import pytest

from secondread.app.errors import Refusal
from secondread.app.files import sources
from secondread.app.files.runs import TOOLS, ImportOptions, read_runs


def runs_of(content, filename="export.json", tool=None):
    if not isinstance(content, bytes):
        content = "\n".join(map(json.dumps, content)).encode()
    return read_runs(io.BytesIO(content), filename, ImportOptions(tool=tool))


def outcomes(runs, criterion):
    cases = [case for run in runs for case in run.cases]
    return ["error" if case.error else case.scores[criterion].value for case in cases]


def promptfoo_result(number, kind, passed, **more):
    part = {"pass": passed, "assertion": {"type": kind, "provider": {"id": "j", "apiKey": "k"}}}
    return {
        "provider": {"id": "m"},
        "prompt": {"raw": "p", "label": "p"},
        "testIdx": number,
        "vars": {"q": "Why?"},
        "response": {"output": "So."},
        "success": passed,
        "gradingResult": {"pass": passed, "componentResults": [part]},
    } | more


def test_promptfoo_errors_are_missing_and_its_failures_are_not():
    results = [
        promptfoo_result(0, "llm-rubric", True),
        promptfoo_result(1, "not-contains", False, error="Found it", failureReason=1),
        promptfoo_result(2, "equals", False, error="Timed out", failureReason=2),
    ]
    [run] = runs_of([{"results": {"results": results, "stats": {}}}])
    assert outcomes([run], "success") == [True, False, "error"]
    judged, checked = (case.scores["success"] for case in run.cases[:2])
    assert (judged.judge, judged.deterministic, checked.deterministic) == ("j", False, True)


def test_promptfoo_passes_with_no_assertion_decide_no_release(team, cli, tmp_path):
    nothing = {"gradingResult": {"pass": True, "reason": "No assertions"}}
    results = [promptfoo_result(number, "", True, **nothing) for number in range(30)]
    (tmp_path / "out.json").write_text(json.dumps({"results": results, "stats": {}}))
    (tmp_path / "release.yaml").write_text("rules: [{id: good, metric: success, min: 0.5}]")
    assert "30 pass, 0 fail" in cli("import", "out.json", "--run", "v1").out
    assert "judge_not_checked" in cli("gate", "v1").out


def inspect_sample(number, epoch, grade, **more):
    output = {"choices": [{"message": {"content": [{"type": "text", "text": "attachment://a"}]}}]}
    sample = {"id": number, "epoch": epoch, "input": "Why?", "output": output}
    scores = {"model_graded_qa": {"value": grade}}
    return sample | {"scores": scores, "attachments": {"a": "So."}} | more


def test_an_unfinished_zstd_inspect_log_gives_a_partial_run_per_epoch():
    samples = [inspect_sample(1, 1, "C"), inspect_sample(1, 2, "P")]
    samples.append(inspect_sample(2, 2, "I", error={"message": "boom"}))
    stream = io.BytesIO()
    with sources.Archive(stream, "w", sources.zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("_journal/start.json", json.dumps({"eval": {"task": "t", "model": "m"}}))
        for number, sample in enumerate(samples):
            archive.writestr(f"samples/{number}.json", json.dumps(sample))
    runs = runs_of(stream.getvalue(), "log.eval")
    assert [(run.variant, run.status) for run in runs] == [(f"epoch{n}", "PARTIAL") for n in (1, 2)]
    assert outcomes(runs, "model_graded_qa") == [1.0, 0.5, "error"]
    [case] = runs[0].cases
    score = case.scores["model_graded_qa"]
    assert (case.output, score.judge, score.scale) == ("So.", "m", (0, 1))


def test_lm_eval_gives_a_run_per_filter_and_the_likeliest_choice():
    sample = {"doc_id": 0, "doc": {}, "target": "1", "arguments": [["Q", " a"], ["Q", " b"]]}
    sample |= {"filtered_resps": [["-3", "False"], ["-1", "True"]], "metrics": ["acc"], "acc": 1.0}
    runs = runs_of([sample | {"filter": name} for name in ("strict", "loose")], "s.jsonl")
    assert [run.variant for run in runs] == ["strict", "loose"]
    [case] = runs[0].cases
    assert (case.output, case.expected, case.scores["acc"].deterministic) == (" b", " b", True)


def test_lm_eval_is_read_whatever_the_order_of_its_keys():
    arguments = {"gen_args_0": {"arg_1": {"until": []}, "arg_0": "Q"}}
    sample = {"doc_id": 0, "arguments": arguments, "filtered_resps": ["A"]}
    [run] = runs_of([sample | {"metrics": ["f1"], "f1": "0.5"}], "s.jsonl")
    assert (run.cases[0].input, outcomes([run], "f1")) == ("Q", [0.5])


def test_an_unreadable_grade_of_openai_evals_is_missing():
    kind = {"eval_spec": {"cls": "evals.elsuite.modelgraded.classify:ModelBasedClassify"}}
    events = [{"spec": {"eval_name": "e", "completion_fns": ["m", "j"], "run_config": kind}}]
    for choice, score in [("Y", 1.0), ("__invalid__", 0.0)]:
        events += [
            {"sample_id": choice, "type": "sampling", "data": {"prompt": "Q", "sampled": ["A"]}},
            {"sample_id": choice, "type": "metrics", "data": {"choice": choice, "score": score}},
        ]
    [run] = runs_of(events, "e.jsonl")
    assert (run.status, outcomes([run], "score")) == ("PARTIAL", [1.0, None])
    assert run.cases[0].scores["score"].judge == "j"


def test_a_deepeval_metric_that_broke_is_missing_and_no_fail():
    metric = {"name": "Answer Relevancy", "success": False, "evaluationModel": "j"}
    test = {"name": "t", "input": "Q", "actualOutput": "A", "success": False}
    tests = [test | {"metricsData": [metric | more]} for more in ({"score": 0.2}, {"error": "429"})]
    runs = runs_of([{"testCases": tests}])
    assert outcomes(runs, "answer_relevancy") == outcomes(runs, "success") == [False, None]


@pytest.mark.parametrize("tool", TOOLS)
def test_another_file_given_as_a_tools_export_is_refused(tool):
    with pytest.raises(Refusal, match=f"not an export of {TOOLS[tool]}"):
        runs_of([{"id": "a", "input": "b"}], tool=tool)


def public(shared_data, name):
    content = (shared_data / "exports" / name).read_bytes()
    return runs_of(content, name), content


@pytest.mark.parametrize(("name", "count"), [("v2-with-failures", 8), ("v3-output", 2)])
def test_public_promptfoo_files_match_their_summaries(shared_data, name, count):
    runs, content = public(shared_data, f"promptfoo/{name}.json")
    document = json.loads(content)
    stats = document.get("stats") or document["results"]["stats"]
    expected = Counter({True: stats["successes"], False: stats["failures"]})
    assert (len(runs), Counter(outcomes(runs, "success"))) == (count, expected)


@pytest.mark.parametrize(
    ("name", "criterion", "status", "passes", "total"),
    [
        ("inspect/popularity.eval", "match", "COMPLETE", 8, 10),
        ("inspect/popularity-cancelled.json", "match", "CANCELLED", 2, 3),
        ("openai-evals/us-tort-law.jsonl", "correct", "COMPLETE", 1, 5),
        ("deepeval/latest_test_run.json", "success", "COMPLETE", 1, 1),
        ("lm-eval/samples_math.jsonl", "exact_match", "COMPLETE", 0, 10),
    ],
)
def test_public_exports_match_their_summaries(shared_data, name, criterion, status, passes, total):
    [run], _ = public(shared_data, name)
    values = outcomes([run], criterion)
    assert (run.status, sum(values), len(values)) == (status, passes, total)
