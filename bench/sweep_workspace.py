"""The workspace that the sweep visits."""

import csv
import io
import json
import random

from sqlalchemy import select

from secondread.app.files.import_options import ImportOptions
from secondread.app.labels.batch import Batch
from secondread.app.labels.record import Entry
from secondread.app.models import Item, ItemValue, Queue
from secondread.app.models.bulk import in_chunks
from secondread.app.runs.imports import import_runs
from secondread.app.web.shared.sizes import MANY_ROWS
from tests.support.live_reviewers import synthetic_cases
from tests.support.pictures import data_url, picture
from tests.support.team import Team

POLICY = """
metrics:
  - {id: people, type: human_rate, criterion: correct}
  - {id: gain, type: human_difference, criterion: correct}
rules:
  - {id: judged, metric: correct, min: 0.78}
  - {id: checked, metric: people, min: 0.5}
  - {id: no-worse, metric: correct, kind: non_inferiority, margin: 0.03}
  - {id: better, metric: gain, kind: superiority}
"""
RUN = "/projects/default/runs/new"
# Large enough for the worker.
RUN_ROWS = "".join(f"{n},Why {n}?,{'So. ' * 50}\n" for n in range(600))
RUN_FILE = ("run.csv", f"id,input,output\n{RUN_ROWS}")


def label_all(team: Team, queue: Queue, answers: list[object], own: random.Random) -> None:
    """Fill every place, with reviewers who mostly agree."""
    reviewers = list(queue.reviewers)
    places = team.session.execute(select(Item.id, Item.wanted).filter_by(queue_id=queue.id)).all()
    for chunk in in_chunks(places, 20_000):
        entries = []
        for item, wanted in chunk:
            usual = answers[own.random() > 0.8]
            for reviewer in own.sample(reviewers, wanted):
                answer = (
                    usual if queue.is_measurement or own.random() < 0.95 else own.choice(answers)
                )
                entries.append(Entry(reviewer, item, {"correct": answer}))
        Batch(team.session, queue, entries).store()
        team.session.commit()


def fill(team: Team, size: int) -> None:
    """A run of `size` cases with as many labels, a baseline, and a queue of every kind."""
    own, names = random.Random(size), [team.hire(f"reviewer{n}").name for n in range(50)]
    team.store("new", synthetic_cases(size, seed=3))
    team.store("old", synthetic_cases(size // 4, seed=4))
    twice = {"reviewers": names, "num_annotators_per_item": 2}
    pairs = [{"baseline": "pass", "candidate": side} for side in ("pass", "fail")]
    big = team.queue("new", kind="annotation", sample=size // 2, adjudication={}, **twice)
    label_all(team, big, ["pass", "fail"], own)
    label_all(team, team.queue("new", sample=300, **twice), ["pass", "fail"], own)
    paired = team.queue("new", baseline="old", question="paired_verdict", sample=200)
    label_all(team, paired, list(pairs), own)
    team.queue("new", kind="flagged", sample=150, reviewers=["adam", "mia"])
    team.queue("old", carry=False, sample=100, vendor_annotators=["Vera"])
    team.queue("new", kind="annotation", sample=400, reviewers=["adam", "mia"])
    for purpose in ("release", "compare"):
        team.policy(POLICY, purpose)
    team.store("bare", synthetic_cases(MANY_ROWS + 1, seed=6))
    team.store("undecided", synthetic_cases(1000, seed=7))
    pictured = {"id": "1", "input": f"![]({data_url(picture())})", "output": "Red."}
    file = io.BytesIO(json.dumps(pictured).encode())
    import_runs(team.session, team.project, "pictured", file, "run.jsonl", ImportOptions(), None)
    team.store("growing", synthetic_cases(size, seed=5))
    team.queue("growing", sample="until_decided", reviewers=["mia"])


def failed_case(team: Team) -> str:
    """One that people failed in the sample of the run `new`."""
    failed = select(Item.case_key).join(ItemValue).where(Item.queue_id == 2, ItemValue.value == 0)
    return team.session.scalars(failed).first()


def filled_in(sheet: bytes, rows: int) -> tuple[str, str]:
    """The first rows of a vendor's CSV sheet, as a file to upload."""
    given = list(csv.DictReader(io.StringIO(sheet.decode("utf-8-sig"))))[:rows]
    filled = io.StringIO()
    writer = csv.DictWriter(filled, list(given[0]))
    writer.writeheader()
    writer.writerows(row | {"value": "pass"} for row in given)
    return "sheet.csv", filled.getvalue()
