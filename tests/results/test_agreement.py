import json

import pytest
from sklearn.metrics import cohen_kappa_score

from secondread.app.labels.record import Entry, record
from secondread.app.results import heavy_statistics
from tests.support.team import number_of, text_of


def report(visitor, queue):
    (found,) = visitor.get(f"/admin/iaa.json?queue={queue.id}").json["queues"]
    return found


def pair_queue(team, first, second, **settings):
    queue = team.queue(reviewers=["mia", "max"], num_annotators_per_item=2, **settings)
    team.label(queue, "mia", lambda key: first(number_of(key)))
    team.label(queue, "max", lambda key: second(number_of(key)))
    return queue


def verdict(passes):
    return lambda number: "pass" if passes(number) else "fail"


def test_verdicts_get_kappas_a_confusion_matrix_and_the_contested_cases(team, visit):
    team.run()
    first, second = verdict(lambda n: n < 12), verdict(lambda n: n < 10)
    queue = pair_queue(team, first, second)
    (figures,) = report(visit("olive"), queue)["questions"]
    kappa = cohen_kappa_score([first(n) for n in range(20)], [second(n) for n in range(20)])
    assert figures["pairs"] == [
        {
            "first": "max",
            "second": "mia",
            "cases": 20,
            "agreement": 0.9,
            "cohen_kappa": pytest.approx(kappa),
        }
    ]
    assert figures["confusion"] == {"labels": ["fail", "pass"], "counts": [[16, 2], [2, 20]]}
    assert {case["case"] for case in figures["contested"]} == {"c10", "c11"}
    assert figures["note"] is None
    assert f"Cohen's kappa {kappa:.3f}" in text_of(visit("olive").get("/admin/iaa"))


def test_many_reviewers_who_share_few_cases_show_who_stands_apart(team, visit):
    names = [f"r{number:02}" for number in range(14)]
    for name in names:
        team.hire(name)
    team.run(size=14)
    queue = team.queue(kind="annotation", reviewers=names, num_annotators_per_item=3)
    for n, name in enumerate(names):
        cases = [f"c{(n + step) % 14}" for step in range(3)]
        team.label(queue, name, "fail" if name == "r09" else "pass", cases)
    (figures,) = report(visit("olive"), queue)["questions"]
    assert figures["reviewers"][:2] == [
        {"name": "r09", "value": 0, "comparisons": 6},
        {"name": "r08", "value": pytest.approx(4 / 6), "comparisons": 6},
    ]
    page = visit("olive").get("/admin/iaa")
    assert "Cohen's kappa 0.000 unreliable" in text_of(page)
    assert 'title="r08 and r09: 0.00 on 2 cases"' in page.text


def test_low_alpha_from_one_dominant_label_is_explained(team, visit):
    team.run(size=40)
    pair_queue(team, verdict(lambda n: n > 1), verdict(lambda n: n not in (1, 2, 3)))
    assert "only because “pass” makes up 93.8%" in text_of(visit("olive").get("/admin/iaa"))


def test_each_question_gets_the_measures_that_fit_it(team, visit):
    team.run(size=30)
    questions = [
        {"name": "few", "type": "score", "scale": [1, 5]},
        {"name": "fine", "type": "score", "scale": [0, 100]},
        {"name": "tags", "type": "multi_choice", "labels": ["a", "b"]},
        {"name": "marks", "type": "span", "labels": ["x"]},
        {"name": "why", "type": "text"},
    ]
    queue = team.queue(
        kind="annotation", questions=questions, reviewers=["mia", "max"], num_annotators_per_item=2
    )
    for shift, name in enumerate(("mia", "max")):
        marks = [{"start": 0, "end": 6 + 2 * shift, "label": "x", "text": ""}]
        rest = {"tags": ["a", "b"][: shift + 1], "marks": marks, "why": "So"}
        reviewer = team.reviewer(queue, name)
        entries = [
            Entry(reviewer, item.id, {"few": 1.0 + n % 4, "fine": 3.0 * n + 4 * shift, **rest})
            for n, item in enumerate(team.items(queue))
        ]
        record(team.session, queue, entries)
        team.session.commit()
    found = {one["question"]: one for one in report(visit("olive"), queue)["questions"]}
    values = {q: {k: v["value"] for k, v in one["measures"].items()} for q, one in found.items()}
    assert values["few"] == pytest.approx({"quadratic_kappa": 1, "linear_kappa": 1, "spearman": 1})
    assert (values["fine"]["pearson"], values["fine"]["mean_absolute_difference"]) == pytest.approx(
        (1, 4)
    )
    assert found["fine"]["confusion"]["labels"][0] == "0 to 20"
    assert values["tags"] == {"jaccard": 0.5}
    assert (values["marks"]["exact_f1"], values["marks"]["partial_f1"]) == (0, 1)
    assert 0 < found["marks"]["alpha"]["estimate"] < 1
    assert "why" not in found
    assert "Partial F1 1.000" in text_of(visit("olive").get("/admin/iaa"))


def test_labels_from_a_boost_are_left_out(team, visit):
    team.run(size=4)
    boost = {"default": 2, "adaptive": {"boost_to": 3}}
    queue = team.queue(
        kind="annotation", reviewers=["mia", "max", "mo"], num_annotators_per_item=boost
    )
    team.label(queue, "mia", "pass")
    team.label(queue, "max", lambda key: "fail" if key == "c0" else "pass")
    assert len(team.label(queue, "mo", "pass")) == 1
    (figures,) = report(visit("olive"), queue)["questions"]
    assert (figures["labels"], figures["pair_agreement"]["estimate"]) == (8, 0.75)


def test_large_report_comes_from_the_worker_and_is_never_passed_off_as_current(
    team, visit, monkeypatch
):
    monkeypatch.setattr(heavy_statistics, "LIGHT_LABELS", 0)
    team.run()
    queue = team.queue(reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", "pass")
    assert report(visit("olive"), queue)["status"] == "pending"
    heavy_statistics.compute_statistic(team.session, "reliability", queue.id)
    team.session.commit()
    assert report(visit("olive"), queue)["questions"][0]["labels"] == 20
    team.label(queue, "max", "pass")
    pending = report(visit("olive"), queue)
    assert pending["questions"] is None and pending["earlier"]["questions"][0]["labels"] == 20
    assert "the queue has changed since" in text_of(visit("olive").get("/admin/iaa"))


def test_command_reads_a_wide_sheet_with_no_workspace(cli, tmp_path):
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    rows = [f"{n};" + ";".join(one[n].strip(".") for one in observers) for n in range(12)]
    (tmp_path / "wide.csv").write_text("\ufeffitem;A;B;C;D\n" + "\n".join(rows))
    published = {"nominal": 0.743, "ordinal": 0.815, "interval": 0.849, "ratio": 0.797}
    for level, alpha in published.items():
        found = json.loads(cli("agreement", "wide.csv", "--level", level, "--json").out)
        assert (found["cases"], found["labels"]) == (12, 41)
        assert found["alpha"]["estimate"] == pytest.approx(alpha, abs=5e-4)
    assert "alpha (ordinal): 0.815" in cli("agreement", "wide.csv").out
    assert not (tmp_path / "home").exists()


def test_command_counts_cant_tell_as_missing_and_refuses_a_level_that_does_not_fit(cli, tmp_path):
    rows = "case_id,annotator,value\n1,a,pass\n1,b,P\n2,a,fail\n2,b,can't tell\n3,a,no\n3,b,fail\n"
    (tmp_path / "long.csv").write_text(rows)
    found = json.loads(cli("agreement", "long.csv", "--json").out)
    assert (found["labels"], found["cant_tell"], found["alpha"]["estimate"]) == (5, 1, 1)
    assert cli("agreement", "long.csv", "--level", "interval").code == 2
    assert cli("agreement", "absent.csv").code == 2


@pytest.mark.parametrize("name", ["ratings-long.xlsx", "ratings-wide.xlsx"])
def test_public_workbooks_give_the_published_alpha(cli, shared_data, name):
    found = json.loads(cli("agreement", shared_data / "exports" / "xlsx" / name, "--json").out)
    assert (found["level"], found["labels"]) == ("ordinal", 1920)
    assert found["alpha"]["estimate"] == pytest.approx(0.5489, abs=5e-5)
