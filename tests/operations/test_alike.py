"""Where the two databases differ, and Secondread must not."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from secondread.app.files.case_checks import MAX_ID_CHARACTERS
from secondread.app.models import Project
from secondread.app.models.workspace_settings import read_setting, write_setting
from secondread.app.workspace import Workspace

pytestmark = pytest.mark.databases("sqlite", "postgresql")


def at_once(action, count=4):
    barrier = Barrier(count)

    def act(number):
        barrier.wait()
        return action(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(act, range(count)))


def test_setting_can_first_be_written_by_many_at_once(workspace):
    def write(number):
        with workspace.session() as session:
            for name in "abcde":
                write_setting(session, name, number)
            session.commit()

    at_once(write)
    with workspace.session() as session:
        assert len({read_setting(session, name) for name in "abcde"}) == 1


def test_hosts_that_start_together_make_one_workspace(database, elsewhere):
    config = elsewhere(database)
    started = at_once(lambda _number: Workspace(config))
    assert len({one.secret_key for one in started}) == 1
    with started[0].session() as session:
        assert session.query(Project).count() == 1
    for one in started:
        one.engine.dispose()


def test_longest_id_fits_an_index_and_a_nul_never_reaches_a_column(team, cli):
    def imported(name, **parts):
        case = {"id": "a", "input": "?", "output": "!"} | parts
        Path("run.jsonl").write_text(json.dumps(case))
        return cli("import", "run.jsonl", "--run", name).code

    letters = random.Random(1).choices(range(0x20000, 0x2A000), k=MAX_ID_CHARACTERS)
    assert imported("long", id="".join(map(chr, letters))) == 0
    for number, parts in enumerate(
        [
            {"id": "a\0"},
            {"error": "a\0"},
            {"scores": {"a\0": True}},
            {"scores": {"a": {"value": True, "reason": "a\0"}}},
            {"scores": {"a": {"value": True, "judge": "a\0"}}},
        ]
    ):
        assert imported(f"nul{number}", **parts) == 2

    settings = "run: long\ncriterion: good\nreviewers: [mia]\n"
    Path("queue.yaml").write_text(settings + r'rubric: "a\0"')
    refused = cli("queue", "open", "queue.yaml", "--as", "olive")
    assert (refused.code, "line 4" in refused.err) == (2, True)
    Path("queue.yaml").write_text(settings + r"rubric: 'a\0'")
    assert cli("queue", "open", "queue.yaml", "--as", "olive").code == 0
