"""Markup, template syntax, formulas and terminal escapes in every field stay text."""

import csv
import io
from html.parser import HTMLParser

import pytest
from openpyxl import load_workbook

from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.labels.record import Entry, record
from secondread.app.projects import add_project
from tests.support.routes import crawl
from tests.support.team import Visitor

# Names take no control characters or slashes. Other text takes anything.
NAME = '=1+1"\'><evil a> evil="1" {{7*7}} &amp; %s?#'
TEXT = (
    f"{NAME}</textarea></script></title><evil>\x1b]0;x\x07\x1b[2J [x](javascript:evil) ![](//evil)"
)


class Markup(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.injected = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        for name, value in [(tag, ""), *attributes]:
            runs = name == "href" and value.startswith("javascript")
            if name.startswith(("evil", "on")) or name == "img" or runs:
                self.injected.append((tag, name))


@pytest.fixture
def hostile(team):
    team.project = add_project(team.session, NAME)
    reviewer, other = (team.accounts["mia"], team.accounts["max"])
    reviewer.name, reviewer.folded_name = NAME, NAME.lower()
    for run in (f"{NAME}0", NAME):
        scores = [{NAME: ScoreRecord(n % 2 == 0, NAME, NAME, TEXT)} for n in range(4)]
        chat = [{"role": TEXT, "content": TEXT}]
        cases = [
            CaseRecord(f"{NAME}{n}", chat, TEXT + run, [TEXT], None, {NAME: TEXT}, scores[n])
            for n in range(4)
        ]
        team.store(run, [*cases, CaseRecord("e", {TEXT: TEXT}, error=TEXT)])
    usual = {"name": NAME, "criterion": NAME, "rubric": TEXT}
    both = {**usual, "reviewers": [reviewer.email, other.email], "num_annotators_per_item": 2}
    labels = [{"name": NAME, "tooltip": TEXT}, "plain"]
    kinds = ("choice", "multi_choice", "span")
    questions = [
        {"name": NAME + kind, "type": kind, "labels": labels, "description": TEXT} for kind in kinds
    ]
    queues = [
        team.queue(NAME, **both),
        team.queue(NAME, **both, baseline=f"{NAME}0"),
        team.queue(NAME, **both, kind="flagged"),
        team.queue(NAME, **both, kind="annotation", questions=questions, adjudication={}),
        team.queue(NAME, **usual, vendor_annotators=[NAME]),
    ]
    mark = {"start": 0, "end": len(NAME), "label": NAME, "text": NAME}
    said = [("pass", "candidate", (NAME, [NAME], [mark])), ("fail", "tie", ("plain", [], []))]
    for queue in queues:
        for one, (verdict, side, several) in zip(queue.reviewers, said, strict=False):
            answers = {NAME: side if queue.baseline else verdict}
            if queue.kind == "annotation":
                answers = {NAME + kind: answer for kind, answer in zip(kinds, several, strict=True)}
            record(team.session, queue, [Entry(one, team.items(queue)[0].id, answers, TEXT)])
            team.session.commit()
    quoted = NAME.replace("'", "''")
    for purpose, ask in (("release", "min: 0.5"), ("compare", "kind: superiority")):
        team.policy(f"rules: [{{id: '{quoted}', metric: '{quoted}', {ask}}}]", purpose)
    return queues


@pytest.mark.parametrize(("name", "least"), [("olive", 30), ("mia@example.org", 4)])
def test_hostile_text_stays_text_on_every_page(app, hostile, name, least):
    endpoints = set()
    for endpoint, address, response in crawl(app, Visitor(app, name), ["/?all=1", "/account"], 6):
        assert response.status_code < 500, address
        if response.mimetype == "text/html":
            assert Markup(response.text).injected == [], address
            assert "49 &amp;amp;" not in response.text, address
            endpoints.add(endpoint)
    assert len(endpoints) >= least, " ".join(sorted(endpoints))


@pytest.mark.parametrize("what", ["labels", "values"])
def test_hostile_text_is_no_formula_in_an_export(hostile, visit, what):
    for queue in hostile:
        address = f"/queues/{queue.id}/export/{what}"
        rows = csv.reader(io.StringIO(visit("olive").get(f"{address}.csv").text))
        cells = [cell for row in rows for cell in row if "evil" in cell]
        assert cells
        assert not any(cell.startswith("=") for cell in cells)
        book = load_workbook(io.BytesIO(visit("olive").get(f"{address}.xlsx").data))
        assert "f" not in {cell.data_type for row in book.active for cell in row}


def test_escape_sequences_never_reach_the_terminal(hostile, cli, tmp_path):
    (tmp_path / "p.yaml").write_text('rules: [{id: "\\e[2J", metric: "\\e]0;x\\a", min: 0.5}]')
    (tmp_path / "r.csv").write_text("case_id,annotator,value\n\x1b[2J,a,\x1b[31m\n\x1b[2J,b,x\n")
    for command in (
        ("gate", NAME, "--project", NAME, "--policy", "p.yaml"),
        ("agreement", "r.csv"),
    ):
        printed = "".join(vars(cli(*command))[stream] for stream in ("out", "err"))
        assert "\\x1b" in printed
        assert "\x1b" not in printed
