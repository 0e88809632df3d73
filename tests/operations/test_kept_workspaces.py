"""Workspaces made by each format so far. Their cases and labels are the demo's, all synthetic."""

import json

import pytest

from secondread.app.backups.archive import zstd
from secondread.app.models import Run, migrations
from secondread.app.web import create_app
from secondread.app.workspace import Workspace
from tests.operations.contents import contents
from tests.operations.make_fixture import FOLDER, decision, row_counts
from tests.support.team import Visitor

KEPT = sorted(FOLDER.glob("*.backup"))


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
        assert row_counts(session).items() >= recorded["rows"].items()
        assert len({one["exit_code"] for one in recorded["decisions"]}) > 1
        for then in recorded["decisions"]:
            now = decision(session, then["run_id"], then["baseline"])
            # The first format counted each case, also where inputs repeat.
            if kept.stem == "0001" and session.get_one(Run, then["run_id"]).group_count:
                assert now["rules"].keys() == then["rules"].keys()
                for rule, (decided, _) in now["rules"].items():
                    assert decided in (then["rules"][rule][0], "INSUFFICIENT_EVIDENCE")
                assert now["estimates"] == pytest.approx(then["estimates"], abs=0.08)
            else:
                assert (now["exit_code"], now["rules"]) == (then["exit_code"], then["rules"])
                assert now["estimates"] == pytest.approx(then["estimates"])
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
