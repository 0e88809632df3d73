"""Records that Secondread 0.1.0 wrote, of synthetic runs and labels."""

import json
from pathlib import Path

import pytest

from secondread.app.results.records.schema import digest_of

KEPT = Path(__file__).parent / "records_v1"


def verified(cli, path):
    return json.loads(cli("verify", str(path), "--json").out)


def test_a_decision_on_peoples_labels_is_replayed_whole(cli):
    found = verified(cli, KEPT / "people.json")
    assert (found["verified"], found["decision"]) == (True, "PASS")
    assert "The decision." in found["replayed"]


@pytest.mark.parametrize(
    ("name", "rule", "method"),
    [
        ("carried_bias.json", "judged", "by the bias"),
        ("comparison.html", "no-worse", "as it stood"),
    ],
)
def test_a_decision_on_a_checked_judge_says_what_cannot_be_replayed(cli, name, rule, method):
    found = verified(cli, KEPT / name)
    assert found["verified"] and found["decision"] is None
    assert f"rule {rule}" in found["not_replayed"][0] and method in found["not_replayed"][0]
    replayed = " ".join(found["replayed"])
    assert "The draw of" in replayed and "The values from the 30 labels" in replayed
    assert "holds in part" in cli("verify", str(KEPT / name)).out


@pytest.mark.parametrize(
    "alter",
    [
        lambda record: record["result"]["rules"][1].update(lower=4),
        lambda record: record["result"].update(exit_code=3),
        lambda record: record["samples"][1]["cases"][0].update(value=5),
    ],
)
def test_what_can_be_replayed_of_it_is_still_held_to_its_labels(cli, alter):
    record = json.loads((KEPT / "carried_bias.json").read_text())
    alter(record)
    Path("altered.json").write_text(json.dumps(record | {"digest": digest_of(record)}))
    assert cli("verify", "altered.json").code == 1
