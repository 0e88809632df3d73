"""Published human labels, put through queues that cover the whole run."""

import csv
import json
from collections import defaultdict
from statistics import fmean

import pytest

from secondread.app.files.runs import read_runs
from secondread.app.queues.known_cases import known_in
from secondread.app.queues.strata import BandKind
from secondread.app.results.heavy_statistics import statistic
from secondread.app.runs.store import store_run
from tests.support.team import text_of


def import_run(team, name, path):
    """Ungrouped, because the published figures count every case."""
    with path.open("rb") as stream:
        [run] = read_runs(stream, path.name)
        return store_run(team.session, team.project, name, run, group="none")


def labels_in(path):
    """By annotator, then by case."""
    labels = defaultdict(dict)
    with path.open(newline="", encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            labels[row["annotator"]][row["case_id"]] = row["value"]
    return labels


def mean_of_cases(labels, value):
    cases = defaultdict(list)
    for given in labels.values():
        for case, answer in given.items():
            cases[case].append(value(answer))
    return fmean(map(fmean, cases.values()))


def replay(team, run, labels, **settings):
    """Every annotator is due on every case, and says can't tell where they gave no label."""
    for name in labels:
        team.hire(name)
    queue = team.queue(run, reviewers=list(labels), num_annotators_per_item=len(labels), **settings)
    for name, given in labels.items():
        team.label(queue, name, given.get)
    to_read = queue.run.case_count - known_in(queue, BandKind.TIED)
    assert (queue.wanted, queue.label_count) == (0, len(labels) * to_read)
    return queue


def test_definitions_give_the_published_ordinal_alpha(team, visit, shared_data):
    folder = shared_data / "definitions"
    run = import_run(team, "v1", folder / "answers.jsonl")
    labels = {
        name: {case: float(value) for case, value in given.items()}
        for name, given in labels_in(folder / "labels.csv").items()
    }
    queue = replay(team, "v1", labels, criterion="fluency", question="score", scale=[1, 4])
    [figures] = statistic(team.session, queue, "agreement")
    expected = json.loads((folder / "expected.json").read_text())["fluency"]
    assert (figures["level"], figures["labels"]) == ("ordinal", expected["labels"])
    assert figures["alpha"]["estimate"] == pytest.approx(expected["alpha_ordinal"], abs=1e-6)
    assert "(ordinal) 0.549" in text_of(visit("olive").get(f"/queues/{queue.id}"))
    policy = """
    metrics: [{id: stars, type: human_score, criterion: fluency, scale: [1, 4]}]
    rules: [{id: fluent, metric: stars, min: 2.5}]
    """
    [rule] = team.gate(run, policy).rules
    assert rule.interval.estimate == pytest.approx(mean_of_cases(labels, float))


def test_pandalm_gives_a_preference_equal_to_the_mean_of_its_labels(team, shared_data):
    folder = shared_data / "pandalm"
    runs = [import_run(team, name, folder / f"{name}.jsonl") for name in ("candidate", "baseline")]
    labels = labels_in(folder / "labels.csv")
    replay(team, "candidate", labels, baseline="baseline", criterion="helpful")
    policy = """
    metrics: [{id: liked, type: human_preference, criterion: helpful}]
    rules: [{id: preferred, metric: liked, kind: superiority}]
    """
    [rule] = team.gate(runs[0], policy, runs[1]).rules
    worth = {"candidate": 1, "tie": 0, "baseline": -1}
    values = [worth[answer] for given in labels.values() for answer in given.values()]
    assert (len(values), rule.counts.observed) == (2997, 999)
    assert rule.interval.estimate == pytest.approx(fmean(values))


def test_the_comparison_page_shows_what_the_judge_hides_on_nq301(team, visit, shared_data):
    folder, names = shared_data / "nq301-pair", ("baseline", "candidate")
    for name in names:
        import_run(team, name, folder / f"{name}.jsonl")
    before, after = (labels_in(folder / f"{name}-labels.csv") for name in names)
    labels = {
        annotator: {
            case: {"baseline": before[annotator].get(case), "candidate": after[annotator].get(case)}
            for case in {*before[annotator], *after[annotator]}
        }
        for annotator in sorted({*before, *after})
    }
    replay(team, "candidate", labels, baseline="baseline", question="paired_verdict")
    words = text_of(
        visit("olive").get("/projects/default/runs/candidate/compare?baseline=baseline")
    )
    assert "The judge passes 1 answer fewer of the candidate: 206 against 207" in words
    assert "2 cases lack a score in one run or both" in words
    assert "People pass a net 11.33 more of the candidate's answers, over 300 cases" in words
