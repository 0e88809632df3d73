import json
import shutil
from pathlib import Path

import pytest

from secondread.app.errors import Refusal
from secondread.app.files.records import CaseRecord
from secondread.app.harness.diagnosis import Rerun, classify
from secondread.app.harness.gold import add_texts, named_gold
from secondread.app.runs import quota
from secondread.app.runs.diagnoses import diagnoses_of
from secondread.app.runs.diagnosis_report import Factor
from secondread.app.runs.queries import find_run
from tests.support.team import text_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "rag"


@pytest.fixture
def diagnose(cli, team, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    with (tmp_path / "cases.jsonl").open("a") as cases:
        cases.write('{"id": "errors", "input": 7, "expected": "x"}\n')
    assert cli("run", "--run", "guide").code == 0
    return lambda *options, criterion="correct": cli(
        "diagnose", "guide", "--criterion", criterion, "--intervention", *options
    )


def factors(result):
    found = {}
    for finding in json.loads(result.out)["findings"]:
        found.setdefault(finding["factor"], []).append(finding["case_id"])
    return {factor: " ".join(sorted(ids)) for factor, ids in found.items()}


def test_example_shows_each_factor_in_the_terminal_and_on_the_runs_page(diagnose, team, visit):
    assert factors(diagnose("gold-context", "--json")) == {
        "not_retrieved": "q16 q17 q18",
        "ranked_out": "q19 q20 q21",
        "lost_in_assembly": "q22",
        "wrong_with_right_context": "q23 q24",
        "recovered_by_control": "q27",
        "unresolved": "q26",
    }
    assert quota.used_this_month(team.session) == 28 + 2 * 10

    printed = diagnose("top-k").out
    page = text_of(visit("olive").get("/projects/default/runs/guide"))
    for text in (printed, page):
        assert "4 passed with top_k at 4 in place of 2" in text
        assert "Left out as missing: 1" in text
        assert "does not establish a cause" in text
    assert "3 Ranked out" in page and "q19 , q20 , q21" in page

    team.queue("guide", kind="measurement", sample=10, reviewers=["adam"])
    assert "Ranked out" not in visit("adam").get("/projects/default/runs/guide").text


def test_reranker_gets_credit_only_for_the_cases_that_it_recovers(diagnose):
    found = factors(diagnose("reranker", "--reranker", "guide:figures_first", "--json"))
    assert (found["ranked_out"], found["unresolved"]) == ("q19 q20", "q16 q17 q18 q21 q26")


def test_diagnosis_with_server_is_stored_there_and_counts_against_its_quota(
    diagnose, server, team, monkeypatch, tmp_path
):
    local = factors(diagnose("gold-context", "--json"))
    monkeypatch.setenv("SECONDREAD_HOME", str(tmp_path / "laptop"))
    quota.set_monthly_quota(team.session, team.accounts["olive"], 28 + 2 * 20 + 5)
    team.session.commit()

    def remotely(name):
        return diagnose(
            "gold-context", "--json", "--server", server.url, "--token", team.token(name)
        )

    assert remotely("mia").code == 2
    assert factors(remotely("adam")) == local
    refused = remotely("olive")
    assert (refused.code, "5 left" in refused.err) == (2, True)
    stored = diagnoses_of(team.session, find_run(team.session, team.project, "guide"))
    assert [each.report for each in stored] == [stored[0].report] * 2
    assert not (tmp_path / "laptop").exists()


def test_diagnosis_that_could_mislead_is_refused(diagnose, tmp_path):
    def refusal(*options, **named):
        result = diagnose(*options, **named)
        assert result.code == 2
        return result.err

    config = tmp_path / "secondread.yaml"
    original = config.read_text()
    assert "go together" in refusal("reranker")
    assert "cannot be loaded" in refusal("reranker", "--reranker", "guide:absent")
    assert "no evaluator for ''" in refusal("top-k", criterion="")
    assert "2 already" in refusal("top-k", "--top-k", "2")
    config.write_text(original.replace("top_k: 2", "top_k: 3"))
    assert "changed the system" in refusal("gold-context")
    config.write_text(original.replace("corpus: corpus.jsonl", ""))
    assert "have no text" in refusal("gold-context")
    config.write_text("system: {callable: 'guide:keywords'}")
    assert "needs a rag system" in refusal("gold-context")


@pytest.mark.parametrize(
    ("control", "changed"),
    [
        (Rerun(None), Rerun(True)),
        (Rerun(False, Factor.RANKED_OUT), Rerun(None)),
        (Rerun(False), Rerun(True)),
        (Rerun(False, Factor.NOT_RETRIEVED), Rerun(True, Factor.NOT_RETRIEVED)),
    ],
)
def test_error_or_unexplained_recovery_names_no_factor(control, changed):
    assert classify(control, changed)[0] == Factor.UNRESOLVED


@pytest.mark.parametrize("named", [["a", 2], "a, 2", '["a", 2]', [{"id": "a"}, {"id": "2"}]])
def test_gold_passages_may_be_written_as_a_list_or_in_a_cell(named):
    case = CaseRecord("c", "q", metadata={"Gold passages": named})
    assert named_gold([case])["c"].ids == ["a", "2"]


def test_corpus_that_can_be_read_in_two_ways_is_refused_with_a_remedy_that_diagnose_has(tmp_path):
    corpus = tmp_path / "corpus.tsv"
    corpus.write_text('id\ttext\na\t"An opening quote\nb\tand a closing one"\n')
    gold = named_gold([CaseRecord("1", "q", metadata={"gold_passages": "a"})])

    with pytest.raises(Refusal, match="Save it as XLSX") as refused:
        add_texts(gold, corpus)
    assert "--quotes" not in str(refused.value)
