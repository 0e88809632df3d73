"""Workspaces made by each format so far. Their cases and labels are the demo's, all synthetic."""

import json

import pytest

from secondread.app.backups.archive import zstd
from secondread.app.models import migrations
from secondread.app.web import create_app
from secondread.app.workspace import Workspace
from tests.operations.contents import contents
from tests.operations.make_fixture import FOLDER, decision, row_counts
from tests.support.team import Visitor

KEPT = sorted(FOLDER.glob("*.backup"))

# The first format counted 600 cases where its runs have 356 inputs. As the changelog says, each
# input now counts once. These are all that this changes, by run, baseline and rule.
UNDECIDED = ["INSUFFICIENT_EVIDENCE", "interval_spans_threshold"]
NO_LONGER_PASSED = {(2, None, "stays-short"), (9, "assistant-1.3", "more-often-right")}
EXIT_CODES = {(9, "assistant-1.3"): 3}
ESTIMATES = {
    (1, None): {"follows-policy": 0.818787},
    (2, None): {"follows-policy": 0.854816, "stays-short": 0.884181},
    (3, None): {"follows-policy": 0.879213, "stays-short": 0.908708},
    (7, None): {"follows-policy": 0.800874},
    (8, None): {"follows-policy": 0.818787},
    (9, None): {"follows-policy": 0.788070},
    (10, None): {"follows-policy": 0.860184, "stays-short": 0.715122},
    (9, "assistant-1.3"): {"more-often-right": 0.069513},
    (10, "assistant-1.5"): {"no-longer": -0.193586},
}


def with_groups_counted_once(then):
    asked = (then["run_id"], then["baseline"])
    return {
        "exit_code": EXIT_CODES.get(asked, then["exit_code"]),
        "rules": {
            rule: UNDECIDED if (*asked, rule) in NO_LONGER_PASSED else decided
            for rule, decided in then["rules"].items()
        },
        "estimates": then["estimates"] | ESTIMATES.get(asked, {}),
    }


def test_the_current_format_has_a_kept_workspace():
    assert KEPT[-1].stem == migrations.known_revisions()[-1]


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.stem)
@pytest.mark.parametrize("way", ["in place", "postgresql"])
def test_kept_workspace_opens_with_all_its_records_and_decisions(kept, way, elsewhere, cli):
    config, recorded = elsewhere(way), json.loads(kept.with_suffix(".json").read_text())
    if way == "in place":
        config.make_home()
        config.database_file.write_bytes(zstd.decompress(kept.read_bytes()))
    else:
        assert cli("restore", kept).code == 0
    workspace = Workspace(config)
    with workspace.session() as session:
        assert all(recorded["rows"].values())
        rows = row_counts(session)
        # An upgrade may add a setting of its own.
        assert rows.pop("workspace_settings") >= recorded["rows"].pop("workspace_settings")
        assert rows.items() >= recorded["rows"].items()
        assert len({one["exit_code"] for one in recorded["decisions"]}) > 1
        for then in recorded["decisions"]:
            now = decision(session, then["run_id"], then["baseline"])
            expected = with_groups_counted_once(then) if kept.stem == "0001" else then
            assert (now["exit_code"], now["rules"]) == (expected["exit_code"], expected["rules"])
            assert now["estimates"] == pytest.approx(expected["estimates"], abs=1e-6)
    assert Visitor(create_app(workspace), "demo").get("/queues/1").status_code == 200
    workspace.engine.dispose()


def test_every_kind_of_record_survives_the_way_to_postgresql_and_back(elsewhere, cli):
    seen, source = [], KEPT[-1]
    for number, database in enumerate(["sqlite", "postgresql", "sqlite"]):
        config = elsewhere(database)
        assert cli("restore", source).code == 0
        seen.append(contents(config))
        assert cli("backup", source := f"{number}.backup").code == 0
    assert seen[0] == seen[1] == seen[2]
