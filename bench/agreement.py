"""/admin/iaa on 3,000 labels, beside Potato's on the same labels."""

import json
import math
import os
import random
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from urllib.request import Request, urlopen

from bench.report import Row, peer, sized
from secondread.app.labels.record import Entry, record
from secondread.app.results.heavy_statistics import LIGHT_LABELS
from tests.support import servers
from tests.support.live_reviewers import Reviewer, median_ms, served_team, synthetic_cases

CASES, PER_CASE, REPEATS = 1000, 3, sized(3, 7)
TEAM = [f"reviewer{number}" for number in range(8)]
TONES = ["positive", "negative", "neutral"]
FORMATS = {"html": "page", "json": "JSON"}

# By reviewer, then by case id.
Labels = dict[str, dict[str, str]]
Fetch = Callable[[str], str]


def synthetic_labels() -> Labels:
    chance = random.Random(1)
    labels: Labels = {name: {} for name in TEAM}
    for case in synthetic_cases(CASES):
        usual = chance.choice(TONES)
        for name in chance.sample(TEAM, PER_CASE):
            labels[name][case.id] = usual if chance.random() < 0.7 else chance.choice(TONES)
    return labels


@contextmanager
def secondread(labels: Labels) -> Iterator[Fetch]:
    assert CASES * PER_CASE <= LIGHT_LABELS, "a larger report is stored, and would time a cache"
    with served_team() as (team, port):
        for name in TEAM:
            team.hire(name)
        team.store("v1", synthetic_cases(CASES))
        asked = [{"type": "choice", "name": "tone", "labels": TONES}]
        queue = team.queue(
            kind="annotation", questions=asked, reviewers=TEAM, num_annotators_per_item=PER_CASE
        )
        ids = {item.case_key: item.id for item in team.items(queue)}
        entries = [
            Entry(reviewer, ids[key], {"tone": tone})
            for reviewer in queue.reviewers
            for key, tone in labels[reviewer.name].items()
        ]
        record(team.session, queue, entries)
        team.session.commit()
        admin = Reviewer(port, "olive")

        def fetch(path: str) -> str:
            admin.connection.close()
            assert admin.request("GET", path) == 200
            return admin.page

        yield fetch


def write_potato_project(folder: Path, labels: Labels, admin_key: str) -> None:
    """With the labels as Potato saves them, which it loads when it starts."""
    items = ({"id": case.id, "text": case.output} for case in synthetic_cases(CASES))
    (folder / "items.jsonl").write_text("\n".join(map(json.dumps, items)))
    scheme = {"annotation_type": "radio", "name": "tone", "description": "Tone", "labels": TONES}
    config = {
        "annotation_task_name": "bench",
        "task_dir": ".",
        "output_annotation_dir": "out/",
        "data_files": ["items.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "num_annotators_per_item": PER_CASE,
        "annotation_schemes": [scheme],
        "admin_api_key": admin_key,
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    for name, own in labels.items():
        given = {key: [[{"schema": "tone", "name": tone}, tone]] for key, tone in own.items()}
        state = {
            "user_id": name,
            "current_phase_and_page": ["annotation", None],
            "instance_id_ordering": list(own),
            "instance_id_to_label_to_value": given,
        }
        (folder / "out" / name).mkdir(parents=True)
        (folder / "out" / name / "user_state.json").write_text(json.dumps(state))


@contextmanager
def potato(labels: Labels) -> Iterator[Fetch]:
    port, admin_key = servers.free_port(), secrets.token_hex(16)
    start = [peer("potato") / "potato", "start", "config.yaml", "--host", "127.0.0.1"]
    with TemporaryDirectory() as folder:
        write_potato_project(Path(folder), labels, admin_key)
        env = {"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8"}
        options = {"cwd": folder, "env": env, "stdout": DEVNULL, "stderr": DEVNULL}
        with servers.Process([*start, "-p", str(port)], port, **options) as server:

            def fetch(path: str) -> str:
                with urlopen(Request(server.url + path, headers={"X-API-Key": admin_key})) as reply:
                    return str(reply.read().decode())

            yield fetch


def check_same_alpha(ours: Fetch, theirs: Fetch) -> None:
    (figures,) = json.loads(ours("/admin/iaa?format=json"))["queues"][0]["questions"]
    report = json.loads(theirs("/admin/iaa?format=json"))
    assert figures["shared_cases"] == report["n_overlap_items"] == CASES
    their_alpha = report["schemas"]["tone"]["metrics"]["alpha_nominal"]
    assert math.isclose(figures["alpha"]["estimate"], their_alpha, abs_tol=1e-3), their_alpha


def seconds(fetch: Fetch, path: str) -> float:
    started = time.perf_counter()
    fetch(path)
    return time.perf_counter() - started


def run() -> Iterator[Row]:
    labels = synthetic_labels()
    with secondread(labels) as ours, potato(labels) as theirs:
        check_same_alpha(ours, theirs)
        for form, name in FORMATS.items():
            path = f"/admin/iaa?format={form}"
            # They take turns, so that noise falls on both alike.
            turns = [(seconds(ours, path), seconds(theirs, path)) for _ in range(REPEATS)]
            our_ms, their_ms = map(median_ms, zip(*turns, strict=True))
            title = f"/admin/iaa {name}, 3,000 labels, uncached"
            yield Row(title, our_ms, "ms", their_ms, "Potato", at_most=0.2)
