"""Decision records, and replaying them with no workspace."""

import json
from pathlib import Path

import pytest

from secondread.app.files.records import CaseRecord
from secondread.app.models import Key
from secondread.app.results.records.schema import digest_of
from secondread.app.review import queue_changes
from tests.support.sampling import as_judged, floor, grow, sampled, seeds, verdicts  # noqa: F401
from tests.support.team import number_of

RECORD = "/projects/default/runs/v1/record"


def close(team, queue):
    queue_changes.close(team.session, queue, None)
    team.session.commit()


def recorded(cli, *command):
    """The record, once it is seen to hold, and to agree with the plain command."""
    command = command or ("gate", "v1")
    done, plain = cli(*command, "--json", "--record", "record.json"), cli(*command, "--json")
    content = json.loads(Path("record.json").read_text())
    assert done.code == plain.code
    assert json.loads(done.out) == json.loads(plain.out) == content["result"]
    assert verified(cli, content)["problems"] == []
    return content


def verified(cli, content):
    Path("copy.json").write_text(json.dumps(content))
    done = cli("verify", "copy.json", "--json")
    found = json.loads(done.out)
    assert done.code == (0 if found["verified"] else 1)
    return found


@pytest.fixture
def decided(team):
    """Two rounds, two reviewers, a resolved split and a can't tell, in a closed queue."""
    team.run(size=120, errors=[7])
    team.policy(floor(0.4))
    queue = team.queue(sample=20, reviewers=["mia", "max"], num_annotators_per_item=2)
    grow(team, queue, 2)
    split, unclear = (item.case_key for item in team.items(queue)[:2])
    team.label(queue, "mia", verdicts(as_judged))
    team.label(queue, "max", verdicts(lambda n: not as_judged(n)), only=[split])
    team.label(queue, "max", None, only=[unclear])
    team.label(queue, "max", verdicts(as_judged))
    team.resolve(queue, split, "pass")
    close(team, queue)
    return queue


@pytest.mark.parametrize("name", ["record.html", "record.json"])
def test_a_record_is_replayed_with_no_workspace(decided, cli, monkeypatch, tmp_path, name):
    assert cli("gate", "v1", "--record", name).code == 0
    monkeypatch.setenv("SECONDREAD_HOME", str(tmp_path / "nowhere"))
    done = cli("verify", name)
    assert done.code == 0 and "The record holds: PASS for v1." in done.out
    replayed = done.out.split("Not replayed")[0]
    assert "The draw of" in replayed and "80 labels" in replayed and "The decision." in replayed
    assert not (tmp_path / "nowhere").exists()


def swap_a_drawn_case(record):
    sample = record["samples"][0]
    case, drawn = sample["cases"][5], {case["id"] for case in sample["cases"]}
    case["id"] = next(key for key in sample["case_ids"][case["stratum"]] if key not in drawn)


def a_fail(record):
    return next(case for case in record["samples"][0]["cases"][2:] if case["value"] == 0)


def turn_a_fail_into_a_pass(record):
    case = a_fail(record)
    case.update(value=1, labels=[{**label, "answer": "pass"} for label in case["labels"]])


def policy_says(old, new):
    return lambda r: r["policy"].update(text=r["policy"]["text"].replace(old, new))


ALTERATIONS = {
    "a label": (lambda r: a_fail(r)["labels"][0].update(answer="pass"), "The values"),
    "a label off the scale": (lambda r: a_fail(r)["labels"][0].update(answer=[]), "The values"),
    "a label removed": (lambda r: a_fail(r)["labels"].pop(), "The values"),
    "a label's author": (lambda r: a_fail(r)["labels"][0].update(by="max"), "The values"),
    "a resolution": (lambda r: r["samples"][0]["cases"][0].update(resolution=None), "The values"),
    "labels and value alike": (turn_a_fail_into_a_pass, "result.rules[0].estimate"),
    "a drawn case swapped": (swap_a_drawn_case, "The draw"),
    "a drawn case removed": (lambda r: r["samples"][0]["cases"].remove(a_fail(r)), "The draw"),
    "the seed": (lambda r: r["samples"][0].update(seed="other"), "The draw"),
    "the seed hidden": (lambda r: r["samples"][0].update(seed=None), "a seed is withheld"),
    "a sample removed": (lambda r: r["samples"].clear(), "cannot be replayed"),
    "a sample read twice": (
        lambda r: r["evidence"][0]["samples"].append(r["evidence"][0]["samples"][0]),
        "not counted one after another",
    ),
    "unanswered cases hidden": (lambda r: r["samples"][0]["strata"].pop(), "do not add up"),
    "a sentence": (lambda r: r["result"].update(sentence="Fine."), "result.sentence"),
    "the threshold": (policy_says("0.4", "0.9"), "result.decision is 'PASS'"),
    "the metric": (policy_says("correct", "safe"), "the policy's rules"),
    "the policy broken": (policy_says("min", "least"), "cannot be replayed"),
    "the decision": (lambda r: r["result"].update(decision="FAIL"), "result.decision"),
    "a bound": (lambda r: r["result"]["rules"][0].update(lower=0.7), "result.rules[0].lower"),
}


def test_each_alteration_is_found_by_the_digest_and_by_the_replay_alone(decided, cli):
    original = json.dumps(recorded(cli))
    for name, (alter, finding) in ALTERATIONS.items():
        record = json.loads(original)
        alter(record)
        assert verified(cli, record)["problems"][0].startswith("The digest"), name
        found = verified(cli, record | {"digest": digest_of(record)})
        assert finding in " ".join(found["problems"]), name
        assert found["decision"] is None


def test_a_record_outlasts_changes_of_advice_and_wording_but_not_of_figures(decided, cli):
    record = recorded(cli)
    [rule] = record["result"]["rules"]
    rule["next_step"] = {"text": "Label 41 more cases."}
    assert verified(cli, record | {"digest": digest_of(record)})["verified"]
    record["secondread"], rule["sentence"] = "0.0.1", "As it was put then."
    found = verified(cli, record | {"digest": digest_of(record)})
    assert found["verified"] and "Secondread 0.0.1 wrote" in found["not_replayed"][0]
    rule["lower"] += 0.01
    assert not verified(cli, record | {"digest": digest_of(record)})["verified"]


def test_a_page_that_says_something_else_than_its_json_does_not_hold(decided, cli):
    cli("gate", "v1", "--record", "record.html")
    page = Path("record.html").read_text()
    Path("record.html").write_text(page.replace("at least 40.0%", "at least 70.0%", 1))
    done = cli("verify", "record.html")
    assert done.code == 1 and "does not show what its JSON holds" in done.out


def test_a_record_holds_however_its_file_was_saved(decided, cli):
    cli("gate", "v1", "--record", "record.html")
    page = Path("record.html").read_text()
    Path("record.html").write_text(page, encoding="utf-8-sig", newline="\r\n")
    assert cli("verify", "record.html").code == 0
    reformatted = json.dumps(recorded(cli), sort_keys=True).replace(".0,", ",")
    assert verified(cli, json.loads(reformatted))["verified"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "JSON cannot be read"),
        (b"[]", "not a decision record"),
        (b"<html></html>", "not a decision record"),
        (b"\xff\xfe{\x00", "not UTF-8"),
        (b'{"format": 1, "format": 2}', "same key twice"),
        (b'{"format": "secondread-decision-record", "version": 3}', "Upgrade"),
        (b'{"format": "secondread-decision-record", "version": 1}', "policy: this key is required"),
    ],
)
def test_a_file_that_is_no_record_exits_2(cli, content, cause):
    Path("file").write_bytes(content)
    done = cli("verify", "file")
    assert done.code == 2 and cause in done.err


def test_the_seed_is_withheld_until_no_round_can_be_drawn(team, cli):
    team.run(size=40)
    team.policy(floor(0.4))
    queue = sampled(team, size=20)
    early = recorded(cli)
    assert queue.seed not in json.dumps(early) and early["samples"][0]["case_ids"] is None
    assert "seed is withheld" in verified(cli, early)["not_replayed"][0]
    grow(team, queue, 2)
    [late] = recorded(cli)["samples"]
    assert (late["seed"], late["seed_sha256"]) == (queue.seed, early["samples"][0]["seed_sha256"])


def test_a_record_holds_no_secret_key_note_or_content(decided, team, cli):
    label = team.labels(decided)[0]
    label.note = "A quoted secret"
    about = {"project_id": team.project.id, "queue_id": decided.id, "criterion": "correct"}
    author = team.accounts["olive"]
    team.session.add(
        Key(
            **about,
            fingerprint=label.item.fingerprint,
            identity=label.item.identity,
            verdict="fail",
            author=author,
        )
    )
    team.session.commit()
    text = json.dumps(recorded(cli))
    for private in (
        decided.coin_secret,
        "quoted",
        "Question 1",
        "Answer 1",
        "Reason",
        "HTTP",
        '"key',
    ):
        assert private not in text


def test_the_check_that_corrected_a_judge_is_in_the_record_and_replayed(team, cli):
    team.run("v0", size=200)
    team.run(size=200)
    team.policy(floor(0.4))
    queue = sampled(team, run="v0")
    close(team, queue)
    record = recorded(cli)
    assert record["result"]["rules"][0]["read_from"] == "corrected judge"
    assert [sample["seed"] for sample in record["samples"]] == [queue.seed]
    turn_a_fail_into_a_pass(record)
    found = verified(cli, record | {"digest": digest_of(record)})
    assert "result.rules[0].judge.passes.good.estimate" in " ".join(found["problems"])


def test_a_comparison_is_recorded_with_its_part_labelled_and_reversed_samples(team, cli, visit):
    team.run("v0", size=200, judge=lambda n: n % 2 == 1)
    team.run(size=200)
    team.policy(
        "metrics: [{id: liked, type: human_preference, criterion: correct}]\nrules:\n"
        "- {id: judged, metric: correct, kind: superiority, judge_bias_bar: 0.3}\n"
        "- {id: better, metric: liked, kind: superiority}",
        "compare",
    )
    sampled(team)
    liked = team.queue(
        "v0", baseline="v1", sample=30, reviewers=["mia", "max"], num_annotators_per_item=2
    )
    team.label(liked, "mia", "baseline")
    paired = team.queue(baseline="v0", question="paired_verdict", sample=40)
    sides = {"candidate": verdicts(as_judged), "baseline": verdicts(lambda n: n % 2)}
    team.label(paired, "mia", lambda key: {side: says(key) for side, says in sides.items()})
    close(team, paired)
    record = recorded(cli, "compare", "v1", "--baseline", "v0")
    assert [rule["decision"] for rule in record["result"]["rules"]] == [
        "PASS",
        "INSUFFICIENT_EVIDENCE",
    ]
    assert record["result"]["rules"][1]["estimate"] == 1 and len(record["samples"]) == 2
    Path("download.html").write_bytes(visit("olive").get(f"{RECORD}.html?baseline=v0").data)
    assert "for v1 against v0" in cli("verify", "download.html").out


def test_local_scores_and_waiting_splits_are_recorded(team, cli):
    team.run()
    metric = "metrics: [{id: stars, type: human_score, criterion: correct, scale: [1, 5]}]\n"
    team.policy(metric + floor(2, "stars"))
    scores = team.queue(question="score", scale=[1, 5], local=True)
    team.label(scores, "mia", lambda key: 3 + number_of(key) % 3)
    assert recorded(cli)["result"]["evidence"] == "workspace and local"
    assert recorded(cli, "gate", "v1", "--workspace")["samples"] == []
    split = sampled(team, size=4, reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(split, "max", verdicts(lambda n: not as_judged(n)))
    assert recorded(cli)["result"]["rules"][0]["reason"] == "unresolved_disagreement"


def test_a_record_is_refused_to_a_blind_reviewer_and_shows_the_sample_to_others(team, visit):
    team.run("v0")
    team.run()
    team.policy(floor(0.4))
    check = team.queue("v0", sample=10, reviewers=["adam"])
    api = "/api/v1/projects/default/runs/v1/gate?record=true"
    for path in (f"{RECORD}.html", f"{RECORD}.json".replace("v1", "v0"), api):
        assert visit("adam").get(path).status_code == visit("mia").get(path).status_code == 403
    team.session.refresh(check)
    assert check.shown_at is None
    download = visit("olive").get(f"{RECORD}.json")
    assert download.headers["Content-Disposition"] == "attachment; filename=decision_v1.json"
    assert visit("olive").post(f"/queues/{check.id}/void").status_code == 409


def test_a_run_that_did_not_complete_keeps_its_exit_code_and_gets_no_record(team, cli, visit):
    team.store("v1", [CaseRecord("c0", "Q", "A")], "PARTIAL")
    team.policy(floor(0.4))
    done = cli("gate", "v1", "--record", "record.html")
    assert done.code == 5 and "no record was written" in done.err
    assert not Path("record.html").exists()
    assert visit("olive").get(f"{RECORD}.html").status_code == 409


def test_a_record_that_cannot_be_written_is_an_error_and_not_a_pass(decided, cli):
    done = cli("gate", "v1", "--record", "absent/record.html")
    assert done.code == 2 and "cannot be written" in done.err


def test_a_record_from_a_server_reads_offline_and_keeps_text_as_text(team, cli, server, chromium):
    name = "</script></body><img src=x>"
    team.run(size=100)
    Path("release.yaml").write_text(floor(0.4) + "\n# <style> </style> </script>")
    sampled(team, name=name)
    cli("gate", "v1", "--server", server.url, "--token", team.token(), "--record", "record.html")
    assert cli("verify", "record.html").code == 0
    page, requests = chromium.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("record.html").resolve().as_uri())
    assert page.inner_text("[data-decision]") == "PASS" and page.is_visible("svg.interval")
    assert json.loads(page.text_content("#record"))["samples"][0]["name"] == name
    assert name in page.inner_text("main") and len(requests) == 1
    page.close()
