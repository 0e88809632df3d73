"""`review`, with its keys piped in."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.sheets import filled, number_of_row, read_rows, write_rows

REVIEW = ("review", "v1", "--criterion", "correct", "--by", "kim")
POLICY = "rules: [{id: good, metric: correct, min: 0.6}]"


def samples(cli):
    return json.loads(cli("queue", "list", "--json").out)


def keys_for(cli, key, *options):
    """Draws the sample, and gives what a reviewer would press on each case of it."""
    cli("labels", "export", *REVIEW[1:4], *options, "-o", "peek.csv")
    return "".join(key(number_of_row(row)) for row in read_rows("peek.csv"))


def reviewed_to_the_end(cli, key, run="v1"):
    """A step at a time, since piped keys must be known ahead."""
    while True:
        cli("labels", "export", run, *REVIEW[2:4], "-o", "step.csv")
        keys = "".join(key(number_of_row(row)) for row in read_rows("step.csv"))
        Path("step.csv").unlink()
        done = cli("review", run, *REVIEW[2:], stdin=keys)
        if samples(cli)[-1]["stopped"]:
            return done


def agreeing(n):
    return "p" if n % 4 else "f"


def next_command(output):
    return shlex.split(re.findall(r"^ +secondread (.*)$", output, re.MULTILINE)[-1])


def test_one_go_checks_the_judge_and_exits_as_the_gate_does(team, cli):
    team.run(size=1000)
    Path("release.yaml").write_text(POLICY)
    assert cli("gate", "v1").code == 4
    done = reviewed_to_the_end(cli, agreeing)
    assert (done.code, cli("gate", "v1").code) == (0, 0)
    assert "The judge is checked" in done.out
    assert not re.search(r"Reason \d", done.out)

    again = cli(*REVIEW)
    assert (again.code, "── Case" in again.out, len(samples(cli))) == (0, False, 1)


def test_a_stricter_bar_takes_a_larger_sample(team, cli):
    for name, bar in (("v1", 0.7), ("v2", 0.95)):
        team.run(name, size=1000, judge_version=name)
        Path("release.yaml").write_text(f"{POLICY}\nminimum_evaluator_agreement: {bar}")
        assert "The judge is checked" in reviewed_to_the_end(cli, agreeing, name).out
    lenient, strict = (sample["labels"] for sample in samples(cli))
    assert lenient < strict


def test_a_lenient_judge_is_caught_and_the_release_fails(team, cli):
    team.run(size=1000)
    Path("release.yaml").write_text(POLICY)
    done = cli(*REVIEW, "--sample", 60, stdin="f\n" * 60)
    assert (done.code, "The judge is below the bar" in done.out) == (1, True)


def test_with_no_policy_the_judge_is_checked_and_a_policy_is_offered(team, cli):
    team.run(size=1000)
    done = cli(*REVIEW, stdin=keys_for(cli, agreeing))
    assert (done.code, "The judge is checked" in done.out) == (0, True)
    Path("release.yaml").write_text(done.out[done.out.index("version: 1") :])
    assert json.loads(cli("gate", "v1", "--json").out)["rules"][0]["estimate"] == pytest.approx(
        0.75
    )


def test_notes_undo_and_quitting_keep_what_was_meant(team, cli):
    team.run()
    first = cli(*REVIEW, "--sample", 4, stdin="u p u n Too vague\nf x c q")
    assert (first.code, "nothing to undo" in first.out) == (3, True)
    assert "Judge:" not in first.out
    assert "Case 3 of 4" in cli(*next_command(first.out), stdin="pp").out
    cli("queue", "export", 1, "-o", "labels.csv")
    assert [(row["value"], row["note"], row["status"]) for row in read_rows("labels.csv")] == [
        ("pass", "", "taken back"),
        ("fail", "Too vague", "standing"),
        ("cant_tell", "", "standing"),
        *[("pass", "", "standing")] * 2,
    ]


def test_only_an_explicit_option_draws_more(team, cli):
    team.run(size=100)

    def sizes_after(*options, stdin=""):
        cli(*REVIEW, *options, stdin=stdin)
        return [sample["cases"] for sample in samples(cli)]

    assert sizes_after("--sample", 4, stdin="p") == [4]
    assert sizes_after("--more") == sizes_after("--new") == [4]
    assert sizes_after("--sample", 4, stdin="ppp") == sizes_after("--sample", 4) == [4]
    assert "nothing to undo" in cli(*REVIEW, "--more", stdin="u").out
    assert sizes_after("--more", stdin="pppp") == [8]
    assert sizes_after("--sample", 10, stdin="p" * 8) == [16]
    assert "read at 98.75%" in cli(*REVIEW, "--new", "--sample", 4).out
    assert sizes_after("--new") == [16, 4]


def test_a_second_name_shares_the_work_unless_giving_a_second_opinion(team, cli):
    team.run()
    cli(*REVIEW, "--sample", 4, stdin="pp")
    assert "Case 3 of 4" in cli(*REVIEW[:-1], "lee", stdin="pp").out
    done = cli(*REVIEW[:-1], "lee", "--second-opinion", stdin="pf")
    assert "Labels differ on 1 case" in done.out
    assert "Split 1 of 1" in cli(*next_command(done.out), stdin="f").out


def test_a_resolution_can_be_taken_back(team, cli):
    team.run()
    cli(*REVIEW, "--sample", 2, stdin="pp")
    done = cli(*REVIEW[:-1], "lee", "--second-opinion", stdin="ff")
    assert "Took back your last resolution" in cli(*next_command(done.out), stdin="cuff").out
    cli("queue", "export", 1, "--what", "values", "-o", "values.csv")
    assert [row["value"] for row in read_rows("values.csv")] == ["fail", "fail"]


def test_flagged_cases_show_the_judges_reason_and_decide_nothing(team, cli):
    team.run(size=8)
    Path("release.yaml").write_text(POLICY)
    done = cli(*REVIEW, "--flagged", stdin="pp")
    assert (done.code, re.findall(r"Reason \d", done.out)) == (0, ["Reason 0", "Reason 4"])
    assert "judge_not_checked" in cli("gate", "v1").out


@pytest.mark.parametrize(
    ("metric", "rule", "keys"),
    [
        ("human_rate", "min: 0.5", "p"),
        ("human_score, scale: [1, 5]", "min: 3", "5"),
        ("human_score, scale: [0, 100]", "min: 50", "101\n95\n"),
        ("human_preference", "kind: equivalence, margin: 0.2", "t"),
        ("human_difference", "kind: non_inferiority, margin: 0.2", "pp"),
    ],
)
def test_the_command_that_the_gate_prints_decides_the_rule(team, cli, metric, rule, keys):
    team.run("v0", size=60), team.run("v1", size=60)
    Path("mine.yaml").write_text(
        f"metrics: [{{id: people, type: {metric}, criterion: correct}}]\n"
        f"rules: [{{id: good, metric: people, {rule}}}]"
    )
    gate = ["compare", "v1", "--baseline", "v0"] if "kind" in rule else ["gate", "v1"]
    undecided = cli(*gate, "--policy", "mine.yaml")
    assert undecided.code == 3
    done = cli(*next_command(undecided.out), stdin=keys * 60)
    # A planned size is only likely to decide.
    if done.code == 3:
        done = cli(*next_command(done.out), stdin=keys * 60)
    assert done.code == 0


def test_the_gates_commands_work_on_a_judges_scores_and_for_a_later_round(team, cli):
    team.run(size=400, judge=lambda n: 3.0 + n % 3, scale=(1, 5))
    Path("release.yaml").write_text("rules: [{id: good, metric: correct, min: 3.3}]")
    command = next_command(cli("gate", "v1").out)
    undecided = cli(*command, "--sample", 4, stdin="4444")
    assert (undecided.code, "Score “correct” from 1 to 5" in undecided.out) == (3, True)
    assert cli(*next_command(undecided.out)).code == 0
    assert cli(*REVIEW, stdin="4" * 400).code == 0
    assert len(samples(cli)) == 1


def test_the_command_that_compare_prints_checks_the_judge(team, cli):
    team.run("v0", size=400), team.run("v1", size=400)
    Path("mine.yaml").write_text(
        "rules: [{id: same, metric: correct, kind: equivalence, margin: 0.1}]"
    )
    compare = ("compare", "v1", "--baseline", "v0", "--policy", "mine.yaml")
    command = next_command(cli(*compare).out)
    for step in range(6):
        cli("labels", "export", *command[1:], "-o", f"{step}.csv")
        rows = filled(read_rows(f"{step}.csv"), lambda row: agreeing(number_of_row(row)))
        if "For the result" in cli("labels", "import", write_rows(f"{step}.csv", rows)).out:
            break
    assert "The judge is checked" in cli(*command).out
    assert cli(*compare).code == 0


@pytest.mark.parametrize(
    "options",
    [
        ["--criterion", "corect"],
        ["--scale", "5:1"],
        ["--question", "preference"],
        ["--question", "score"],
        ["--sample", 21],
        ["--more"],
        ["--rubric", "absent.md"],
        ["--policy", "wrong.yaml"],
        ["--by", " "],
    ],
)
def test_a_wrong_call_draws_nothing(team, cli, options):
    team.run()
    Path("wrong.yaml").write_text("rules: [{id: good, metric: corect, min: 0.6}]")
    assert (cli(*REVIEW, *options).code, samples(cli)) == (2, [])


def test_a_gate_that_reads_no_local_sample_points_to_a_queue(team, cli, visit):
    team.run("ré 1", size=400)
    Path("release.yaml").write_text(POLICY)
    printed = cli("gate", "ré 1", "--workspace").out
    assert "secondread review" not in printed
    [address] = re.findall(r"Open a queue: (\S+)", printed)
    form = visit("olive").get(address).text
    assert 'value="until_decided" checked' in form and 'check_judge" value="on" checked' in form
    queue = team.queue("ré 1", sample=10)
    assert f"See the queue: /queues/{queue.id}" in cli("gate", "ré 1", "--workspace").out
