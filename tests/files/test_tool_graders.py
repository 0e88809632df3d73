"""Who graded a tool's export, what counts as a grade, and which cases belong together."""

import io
import json

import pytest
from sqlalchemy import select

from secondread.app.errors import Refusal
from secondread.app.files.runs import ImportOptions, read_runs
from secondread.app.models import Run
from tests.files.test_tool_exports import inspect_sample, outcomes, promptfoo_result, runs_of


def read(document, filename="export.json", **options):
    content = document if isinstance(document, bytes) else json.dumps(document).encode()
    return read_runs(io.BytesIO(content), filename, ImportOptions(**options))


def part(kind, passed=True, reason="Fine", **assertion):
    assertion["type"] = kind
    return {"pass": passed, "score": int(passed), "reason": reason, "assertion": assertion}


def promptfoo_scores(*parts, test=None, success=None, **options):
    success = all(one["pass"] for one in parts) if success is None else success
    result = promptfoo_result(0, "", success, gradingResult={"componentResults": parts})
    result["testCase"] = {"options": {"provider": "grader"}} | (test or {})
    [run] = read({"results": [result], "stats": {}}, **options)
    return run.cases[0].scores


@pytest.mark.parametrize(
    "script",
    [
        part("javascript", metric="m"),
        part("not-python", metric="m"),
        part("ruby", metric="m"),
        part("equals", metric="m", value="file://ask.py:check"),
        part("contains", metric="m", transform="file://ask.js"),
    ],
)
def test_a_promptfoo_script_is_a_judge_of_its_own_unless_declared(script):
    scores = promptfoo_scores(script)
    assert not scores["m"].deterministic
    assert not scores["success"].deterministic
    assert scores["m"].judge.startswith("promptfoo ")
    declared = promptfoo_scores(script, deterministic=["m"])
    assert declared["m"].deterministic
    assert declared["success"].deterministic


def test_success_follows_a_named_judge_and_a_scoring_function():
    named = promptfoo_scores(part("equals"), judges={"equals": "j"})["success"]
    assert (named.deterministic, named.judge) == (False, "j")
    own = promptfoo_scores(part("equals"), test={"assertScoringFunction": "file://s.js"})
    assert not own["success"].deterministic


def test_each_promptfoo_assertion_has_its_own_grader():
    by_kind = {"text": {"id": "chat"}, "embedding": {"id": "vectors"}}
    scores = promptfoo_scores(part("similar"), part("factuality", provider=by_kind), part("g-eval"))
    judges = [scores[name].judge for name in ("similar", "factuality", "g_eval")]
    assert judges == ["promptfoo similar", "chat", "grader"]


@pytest.mark.parametrize(
    ("kind", "passed", "reason"),
    [
        ("factuality", False, "API error: 400 Bad Request"),
        ("llm-rubric", False, "Could not extract JSON from llm-rubric response"),
        ("llm-rubric", False, "Bedrock API invoke model error: throttled"),
        ("llm-rubric", False, "OpenAI API key is not set. Set OPENAI_API_KEY"),
        ("not-llm-rubric", True, "API call error: ECONNRESET"),
        ("similar", False, "whatever a team's own provider says"),
        ("model-graded-closedqa", False, "upstream hung up"),
        ("python", False, "Python code execution failed: RateLimitError"),
    ],
)
def test_a_promptfoo_grader_that_broke_gives_no_verdict(kind, passed, reason):
    scores = promptfoo_scores(part(kind, passed, reason, metric="m"), part("equals"))
    assert (scores["m"].value, scores["success"].value) == (None, None)


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("llm-rubric", "API error handling is not explained."),
        ("llm-rubric", "The answer has a factual error: Rome is not in Spain."),
        ("contains", 'Expected output to contain "API error: 503"'),
        ("model-graded-closedqa", "The submission does not meet the criterion:\nN"),
        ("context-recall", "Recall 0.00 is < 0.5"),
    ],
)
def test_a_fail_that_speaks_of_errors_is_still_a_fail(kind, reason):
    assert promptfoo_scores(part(kind, False, reason))["success"].value is False


def assert_set(members, passed, **settings):
    metadata = {"assertionSet": {"type": "assert-set", **settings}}
    return [{"pass": passed, "componentResults": members, "metadata": metadata}, *members]


def test_a_set_of_alternatives_is_one_verdict_under_its_metric():
    members = [part("contains"), part("contains", False, "No"), part("regex", metric="own")]
    either = assert_set(members, True, metric="either", threshold=0.5)
    scores = promptfoo_scores(*either, part("contains"), success=True)
    values = {name: score.value for name, score in scores.items()}
    assert values == {"either": True, "own": True, "contains": True, "success": True}
    members = [part("contains", False, "No"), part("llm-rubric", False, "API error: 503")]
    scores = promptfoo_scores(*assert_set(members, False, metric="either", threshold=0.5))
    assert (scores["either"].value, scores["success"].value) == (None, None)


def test_a_metrics_name_is_filled_from_the_variables():
    assert set(promptfoo_scores(part("equals", metric="{{ q }} tone"))) == {"why_tone", "success"}


def test_an_assertion_of_no_weight_does_not_pass_for_that():
    scores = promptfoo_scores(part("contains", weight=0) | {"score": 0}, part("equals"))
    assert (scores["contains"].value, scores["success"].value) == (False, True)


def test_promptfoo_repeats_share_a_group_in_every_run():
    results = [
        promptfoo_result(number, "equals", True, vars={"q": question}, provider={"id": model})
        for model in "mn"
        for number, question in enumerate("aabb")
    ]
    runs = read({"results": results, "stats": {}})
    first, second = ([case.group for case in run.cases] for run in runs)
    assert first == second
    assert first[0] == first[1] != first[2] == first[3]


def test_promptfoo_results_need_no_provider_unless_there_are_several():
    result = promptfoo_result(0, "equals", True)
    del result["provider"]
    assert outcomes(read({"results": [result], "stats": {}}), "equals") == [True]
    with pytest.raises(Refusal, match="does not say which gave each answer"):
        read({"results": [result] * 2, "stats": {}, "config": {"providers": ["m", "n"]}})


def inspect_log(samples, *scorers, **settings):
    listed = [{"name": name, "options": options} for name, options in scorers]
    settings |= {"task": "t", "model": "system", "scorers": listed}
    return {"status": "success", "eval": settings, "samples": samples}


def calls(scorer, *models):
    spans = [
        {"event": "span_begin", "id": scorer, "type": "scorer", "name": scorer},
        {"event": "span_begin", "id": f"in {scorer}", "parent_id": scorer},
    ]
    return spans + [{"event": "model", "span_id": f"in {scorer}", "model": one} for one in models]


@pytest.mark.parametrize(
    ("name", "options", "events", "explanation", "deterministic"),
    [
        ("match", {"numeric": True}, [], "So.", True),
        ("answer", {"pattern": "word"}, [], "So.", True),
        ("answer", {}, [], None, False),
        ("match", {}, calls("match", "j"), None, False),
        ("match", {"model": "j"}, [], None, False),
        ("match", {}, [], "The meaning is the same.", False),
        ("match2", {}, [], None, False),
    ],
)
def test_only_inspects_own_checks_are_deterministic(
    name, options, events, explanation, deterministic
):
    scores = {name: {"value": "C", "explanation": explanation}}
    [run] = read(
        inspect_log([inspect_sample(1, 1, "", scores=scores, events=events)], (name, options))
    )
    assert run.cases[0].scores[name].deterministic is deterministic


def test_each_inspect_scorer_has_its_own_grader():
    graded = "model_graded_qa"
    names = [graded, f"{graded}1", f"{graded}2", f"{graded}3", "own"]
    scores = {name: {"value": "C"} for name in names}
    log = inspect_log(
        [inspect_sample(1, 1, "", scores=scores, events=calls("own", "z", "y"))],
        (graded, {"model": "a"}),
        (graded, {"model": [{"model": "c"}, "b"]}),
        (graded, {"model_role": "critic"}),
        (graded, {"model_role": None}),
        ("own", {}),
        model_roles={"grader": {"model": "g"}, "critic": {"model": "d"}},
    )
    judges = [score.judge for score in read(log)[0].cases[0].scores.values()]
    assert judges == ["a", "b + c", "d", "system", "y + z"]


def test_invalidated_and_ungraded_inspect_samples_are_missing():
    no_grade = {"value": "I", "explanation": "Grade not found in model output: hm"}
    samples = [
        inspect_sample(1, 1, "C", invalidation={"reason": "Leaked"}),
        inspect_sample(2, 1, "", scores={"model_graded_qa": no_grade}),
        inspect_sample(
            3, 1, "", scores={"model_graded_qa": {"value": 0, "reason": "grader_failed"}}
        ),
        inspect_sample(4, 1, "I"),
    ]
    assert outcomes(read(inspect_log(samples)), "model_graded_qa") == [None, None, None, False]


def test_merge_makes_one_grouped_run_of_the_epochs(team, cli, tmp_path):
    samples = [inspect_sample(n, epoch, "C", input=f"Q{n}") for n in (1, 2) for epoch in (1, 2)]
    [run] = read(inspect_log(samples), merge=True)
    assert [case.id for case in run.cases] == ["1-epoch1", "2-epoch1", "1-epoch2", "2-epoch2"]
    groups = [case.group for case in run.cases]
    assert groups[0] == groups[2] != groups[1] == groups[3]
    (tmp_path / "log.json").write_text(json.dumps(inspect_log(samples)))
    assert "Imported v1: 4 cases" in cli("import", "log.json", "--run", "v1", "--merge").out


@pytest.mark.parametrize("document", [{"testCases": []}, {"id": 1, "input": "Q", "output": "A"}])
def test_merge_is_refused_where_there_are_no_epochs(document):
    with pytest.raises(Refusal, match="Only Inspect's epochs"):
        read(document, merge=True)


def test_one_sample_that_cannot_be_stored_does_not_refuse_a_log(team, cli, tmp_path):
    odd = inspect_sample(1, 1, "C", attachments={"a": "a\0b\ud83d"}, metadata={"seed": [2**70]})
    log = inspect_log([odd, inspect_sample(2, 1, "I")])
    case = read(log)[0].cases[0]
    assert (case.output, case.metadata) == ("a␀b\ufffd", {"seed": [str(2**70)]})
    (tmp_path / "log.json").write_text(json.dumps(log))
    said = cli("import", "log.json", "--run", "v1").out
    assert "1 pass, 1 fail" in said
    assert "In 1 case, such as '1', what cannot be stored was replaced" in said


def deepeval_scores(*metrics, **test):
    test |= {"name": "t", "input": "Q", "actualOutput": "A", "metricsData": metrics}
    return read({"testCases": [test]})[0].cases[0].scores


def test_a_deepeval_metric_may_only_score_and_on_any_scale():
    scores = deepeval_scores({"name": "Polite", "score": 0.9}, {"name": "Stars", "score": 4})
    found = {name: (score.value, score.scale) for name, score in scores.items()}
    assert found == {"polite_score": (0.9, (0, 1)), "stars_score": (4, None)}


@pytest.mark.parametrize(
    ("more", "deterministic"),
    [
        ({"reason": "The actual and expected outputs are exact matches."}, True),
        ({"reason": "They mean the same."}, False),
        ({"evaluationCost": 0.01}, False),
        ({"name": "Exact Match [GEval]"}, False),
    ],
)
def test_only_deepevals_own_checks_are_deterministic(more, deterministic):
    scores = deepeval_scores({"name": "Exact Match", "success": True} | more, success=True)
    assert scores["exact_match"].deterministic is deterministic


def lm_eval_case(arguments, filtered, **more):
    sample = {"doc_id": 0, "arguments": arguments, "filtered_resps": filtered} | more
    return runs_of([sample], "s.jsonl")[0].cases[0]


def test_lm_eval_gives_what_the_model_wrote_and_trusts_only_its_own_metrics():
    metrics = {"exact_match": 0, "acc": 1, "exact_match_llm": 1, "f1_gpt4": 1}
    case = lm_eval_case([["Q", {}]], ["[invalid]"], resps=[["Four"]], **metrics)
    assert (case.output, case.metadata["filtered_answer"]) == ("Four", "[invalid]")
    assert [name for name, score in case.scores.items() if score.deterministic] == ["exact_match"]


def test_lm_eval_gives_the_choice_that_comes_before_a_shared_ending():
    arguments = [["So Mary", " won."], ["So Maria", " won."]]
    case = lm_eval_case(arguments, [["-2", "False"], ["-1", "False"]], target="won.", acc=0.0)
    assert (case.input, case.output, case.expected) == ("So _ won.", "Maria", "Mary")


def test_lm_evals_likelihoods_without_the_question_choose_nothing():
    arguments = [["Q", " a"], ["Q", " b"], ["", " a"], ["", " b"]]
    likelihoods = [[str(one), "False"] for one in (-5, -4, -1, -2)]
    assert lm_eval_case(arguments, likelihoods, acc_mutual_info=1.0).output == " b"


def test_lm_evals_totals_are_refused_with_the_file_to_use():
    with pytest.raises(Refusal, match="--log_samples"):
        read({"results": {}, "configs": {}, "n-shot": {}})


@pytest.mark.parametrize(
    ("name", "criterion", "judge", "values"),
    [
        ("inspect-graded.eval", "model_graded_qa1", "mockllm/judgeB", {False}),
        ("inspect-panel.eval", "model_graded_qa", "mockllm/a + mockllm/b + mockllm/c", {True}),
        ("inspect-own-named-answer.eval", "answer", "mockllm/judge", {True}),
        ("inspect-invalidated.eval", "match", None, {None, True, False}),
        ("inspect-nul.eval", "match", None, {True, False}),
        ("promptfoo-graders.json", "factuality", "openai:chat:g2", {None}),
        ("promptfoo-graders.json", "either", None, {True}),
        ("promptfoo-graders.json", "tone", None, {True}),
        ("promptfoo-untagged-outage.json", "llm_rubric", "promptfoo llm-rubric", {True, None}),
    ],
)
def test_files_that_the_tools_wrote(shared_data, name, criterion, judge, values):
    [run] = read((shared_data / "misread" / name).read_bytes(), name)
    scores = [case.scores[criterion] for case in run.cases if criterion in case.scores]
    assert {(score.judge, score.deterministic) for score in scores} == {(judge, judge is None)}
    assert {score.value for score in scores} == values


def test_the_import_page_merges_epochs_and_declares_own_code(team, visit):
    samples = [inspect_sample(1, epoch, "", scores={"own": {"value": "C"}}) for epoch in (1, 2)]
    file = (io.BytesIO(json.dumps(inspect_log(samples)).encode()), "log.json")
    form = {"name": "v1", "file": file, "merge": "on", "by-code": "own, "}
    visit("olive").post("/projects/default/import", **form)
    run = team.session.scalars(select(Run)).one()
    assert (run.case_count, run.criteria[0].deterministic) == (2, True)
