import html
import json
from collections import Counter
from email.message import EmailMessage
from io import BytesIO
from urllib.parse import quote

import openpyxl
import pytest
from sqlalchemy import select

from secondread.app import clock
from secondread.app.backups.archive import keep_backup
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.labels.record import Entry, record
from secondread.app.models import Case, Diagnosis, Draw, Item, StoredImage, StoredStatistic
from secondread.app.removal.wanted_text import WantedText
from secondread.app.results.evidence.shared_answers import sharing_most
from secondread.app.results.exports import export_rows
from secondread.app.results.policy.versions import PolicyText, stored_policy
from secondread.app.results.records.create import make_record
from secondread.app.results.records.verify import verify
from secondread.app.review.queue_changes import close
from secondread.app.review.rounds import extend
from secondread.app.uploads import store_upload
from tests.support.pictures import data_url, picture
from tests.support.routes import crawl
from tests.support.sheets import filled, read_rows, write_rows
from tests.support.team import number_of, text_of
from tests.support.traces import traces_of

ADDRESS = "zoë.quillfeather@example.com"
WORD = "quillfeather"
POLICY = """
metrics: [{id: p, type: human_rate, criterion: correct}]
rules: [{id: r, metric: p, min: 0.5}]
"""


def erase(cli, text=ADDRESS):
    done = cli("erase", "--matching", text, "--yes")
    assert done.code == 0, done.err
    return done.out


def cases(size=40, named=lambda n: f"c{n}", says="", **fields):
    """The first few hold the address, each in another place."""
    places = [
        {"input": f"I am {ADDRESS}. ![]({data_url(picture())})"},
        {"output": f"Dear {ADDRESS.upper()}, of Elm Street"},
        {"expected": json.dumps({"to": ADDRESS})},
        {"metadata": {"customer": ADDRESS}},
        {"context": [f"https://example.com/?u={quote(ADDRESS)}"]},
        {"steps": [{"name": "mail", "input": {"to": ADDRESS}}]},
        {"output": None, "error": f"No mailbox {ADDRESS}"},
    ]
    for n in range(size):
        reason = f"It names {ADDRESS}" if n == 9 else f"Reason {n}"
        score = ScoreRecord(n % 4 != 0, "judgy", "1", reason=reason)
        own = {
            "input": f"Question {n}",
            "output": f"Answer {n}{says}",
            "scores": {"correct": score},
        }
        own |= {name: value(n) for name, value in fields.items()}
        yield CaseRecord(id=named(n), **own | (places[n] if n < len(places) else {}))


def workbook(text):
    book, stream = openpyxl.Workbook(), BytesIO()
    book.active["A1"] = text
    book.save(stream)
    return stream


@pytest.mark.databases("sqlite", "postgresql")
def test_no_byte_of_the_workspace_holds_an_erased_text(team, cli, visit, app):
    session, config = team.session, team.workspace.config
    named = lambda n: ADDRESS if n == 7 else f"c{n}"  # noqa: E731
    run = team.store("v1", cases(named=named))
    team.store(f"for {ADDRESS}", cases(named=named, says="!"))
    team.policy(f"{POLICY}# Asked for by {ADDRESS}\n")
    sample = team.queue(rubric=f"Be kind to {ADDRESS}", name=f"About {ADDRESS}")
    team.label(sample, "mia", "pass")
    questions = [
        {"name": "marks", "type": "span", "labels": ["x"], "rubric": f"Mark {ADDRESS}"},
        {"name": "why", "type": "text"},
    ]
    notes = team.queue(
        kind="annotation", questions=questions, reviewers=["mia", "max"], num_annotators_per_item=2
    )
    mark = {"start": 5, "end": 21, "label": "x", "text": ADDRESS.upper()[:16]}
    for name in ("mia", "max"):
        said = {
            "c1": ({"marks": [mark], "why": "Lives on Elm Street"}, "Elm Street again"),
            "c20": ({"marks": [], "why": f"Like {ADDRESS}"}, f"See {ADDRESS}"),
            "c21": ({"marks": [], "why": "Harmless"}, "Kept"),
        }
        reviewer = team.reviewer(notes, name)
        record(session, notes, [Entry(reviewer, team.item(notes, k).id, *said[k]) for k in said])
        session.commit()
    sheets = [workbook(ADDRESS), BytesIO(ADDRESS.encode("utf-16")), workbook("Harmless")]
    kept = [
        store_upload(session, one, "a.xlsx", team.accounts["olive"], notes.id) for one in sheets
    ]
    for upload in kept:
        upload.committed_at = clock.now()
    store_upload(session, workbook(ADDRESS), f"{ADDRESS}.xlsx", team.accounts["olive"])
    session.add(StoredStatistic(name="any", version="", result={"case": ADDRESS}))
    session.add(
        Diagnosis(run_id=run.id, criterion="correct", intervention="", report={"a": ADDRESS})
    )
    session.commit()
    letter = EmailMessage()
    letter.set_content(f"About {ADDRESS}", cte="base64")
    files = {
        config.journal_folder / "other": json.dumps(["c1", "system", ADDRESS]).encode(),
        config.mail_folder / "one.eml": letter.as_bytes(),
        config.home / "serve.log": f"Before {ADDRESS} after".encode(),
    }
    for path, content in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    with team.workspace.engine.connect() as connection:
        backup = keep_backup(config, connection, "test")
    before = team.gate(run, POLICY)

    listed = cli("erase", "--matching", ADDRESS)
    assert "8 cases of the run “v1”" in listed.out
    assert {"cases", "labels", "upload_chunks", "events"} <= traces_of(WORD, team.workspace)
    assert str(backup) in erase(cli)
    backup.unlink()

    assert traces_of(WORD, team.workspace) == traces_of("Elm Street", team.workspace) == set()
    assert [path.exists() for path in files] == [False, False, True]
    assert (config.home / "serve.log").read_text() == "Before [erased] after"
    after = team.gate(run, POLICY)
    assert (after.decision, after.rules[0].sentence) == (before.decision, before.rules[0].sentence)
    assert session.scalars(select(StoredImage.digest)).all() == []
    assert [upload.erased for upload in kept] == [True, True, False]
    assert [label.note for label in team.labels(notes)][:3] == ["[erased]", "[erased]", "Kept"]
    assert "No case, note or file" in cli("erase", "--matching", ADDRESS).out
    if not config.database_url:
        pages = list(crawl(app, visit("olive"), ["/projects", "/admin/erase"], per_endpoint=2))
        assert [address for _, address, page in pages if page.status_code >= 500] == []


@pytest.mark.parametrize("grouped", [False, True])
def test_erased_ids_change_no_draw_and_records_still_verify(team, cli, tmp_path, grouped):
    def named(n):
        return f"{n} {ADDRESS}" if n % 2 else f"c{n}"

    def suite():
        return cases(80, named, **{"group": lambda n: f"g{n // 2}"} if grouped else {})

    run = team.store("v1", suite())
    queue = team.queue(sample=10, seed="one", carry=False)
    twin = team.queue(sample=10, seed="one", carry=False)
    extend(team.session, twin, 2, None)
    team.session.commit()
    team.label(queue, "mia", "pass")
    erase(cli)
    team.session.expire_all()
    extend(team.session, queue, 2, None)
    team.session.commit()

    def drawn(one):
        own = select(Item.position, Draw.round).join(Draw).where(Item.queue_id == one.id)
        return set(team.session.execute(own))

    assert drawn(queue) == drawn(twin)
    close(team.session, queue, None)
    team.session.commit()
    again = team.store("again", suite())
    keys = select(Case.key).order_by(Case.position)
    assert team.session.scalars(keys.filter_by(run_id=again.id)).all() == (
        team.session.scalars(keys.filter_by(run_id=run.id)).all()
    )
    made = make_record(team.session, PolicyText(POLICY, "release.yaml"), run)
    (tmp_path / "record.json").write_text(json.dumps(made.as_json()))
    verified = cli("verify", "record.json")
    assert verified.code == 0, verified.out + verified.err


@pytest.mark.parametrize(
    "settings", [{}, {"reading": "majority", "reviewers": ["mia", "max", "mo"]}]
)
def test_erased_case_is_served_to_nobody_and_counts_as_missing(team, cli, visit, settings):
    team.run(size=4, says="x")
    queue = team.queue(**settings)
    mia = visit("mia")
    item, key = mia.next_case(queue)
    erase(cli, f"Question {number_of(key)}")
    late = mia.post(f"/queues/{queue.id}/labels", item=item, value="pass", note="Too late")
    assert late.status_code < 500
    assert key not in [mia.label(queue, "pass") for _ in range(3)]
    assert mia.next_case(queue) is None
    later = team.queue(carry=False, **settings)
    for one in (queue, later):
        assert (team.item(one, key).state, team.item(one, key).wanted) == ("missing", 0)


def test_erased_answers_are_still_known_in_another_run(team, cli):
    run = team.run(says="the same")
    erase(cli, "the same")
    erase(cli, "Question")
    assert sharing_most(team.session, team.run("v2", size=21, says="the same"), [run.id]) == {
        run.id
    }


@pytest.mark.parametrize("text", ["-odd", "Acme Ltd"])
@pytest.mark.parametrize("sample", [60, "until_decided"])
def test_erased_cases_stay_in_their_segments(team, cli, text, sample):
    def metadata(n):
        return {"customer": "Acme Ltd" if n < 30 else "Other", "phone": f"0555{n}7"}

    run = team.store("v1", cases(90, lambda n: f"c{n}" + "-odd" * (n % 2), metadata=metadata))
    policy = POLICY.replace("min: 0.5", "min: 0.5, each: customer")
    team.policy(policy)
    team.label(team.queue(sample=sample), "mia", "pass")

    def standing():
        return Counter((rule.decision, rule.look.interval) for rule in team.gate(run, policy).rules)

    before = standing()
    erase(cli, text)
    assert standing() == before
    assert traces_of("0555117", team.workspace) == traces_of(text, team.workspace) == set()
    assert (
        verify(make_record(team.session, PolicyText(policy, "p"), run).as_json(), "").problems == []
    )


@pytest.mark.parametrize("where", ["Acme Ltd", "[&a 'ACME LTD', Other, *a]"])
def test_rule_that_names_an_erased_value_decides_as_before(team, cli, where):
    def suite():
        for n in range(200):
            customer = "Acme Ltd" if n < 100 else "Other"
            metadata = {"customer": customer, "desk": 7 if n < 100 else 8}
            scores = {"correct": ScoreRecord(n >= 80, deterministic=True)}
            yield CaseRecord(f"c{n}", f"Question {n}", "Yes", metadata=metadata, scores=scores)

    run = team.store("v1", suite())
    policy = f"""
rules:
  - {{id: r, metric: correct, min: 0.8, where: {{customer: {where}}}}}
  - {{id: s, metric: correct, min: 0.8, where: {{desk: [7, 8]}}}}
"""
    team.policy(policy)

    def standing(text, run=run):
        return [(rule.decision, rule.look.interval) for rule in team.gate(run, text).rules]

    before = standing(policy)
    assert [decision for decision, _ in before] == ["FAIL", "FAIL"]
    for text in ("acme ltd", "c17", "c27"):
        assert "It stays in" not in erase(cli, text)
        team.session.expire_all()
        saved = stored_policy(team.session, team.project, "release").text
        assert standing(policy) == standing(saved) == before
    assert traces_of("acme ltd", team.workspace) == set()
    assert standing(saved, team.store("v2", suite())) == before


def test_text_that_decisions_go_by_stays_and_is_reported(team, cli):
    run = team.run()
    team.policy(POLICY)
    team.label(team.queue(), "mia", "pass")
    assert "Name of a criterion or judge (1)" in erase(cli, "correct")
    erase(cli, "pass")
    assert team.gate(run, POLICY).decision == "PASS"
    assert "Account (1): anonymise it." in erase(cli, "mia@example.org")
    assert cli("erase", "--matching", " a ", "--yes").code == 2


def test_page_lists_then_erases_and_refuses_a_blind_admin(team, visit):
    team.store("v1", cases())
    team.queue(reviewers=["adam"])
    olive = visit("olive")
    assert visit("adam").post("/admin/erase", matching=ADDRESS).status_code == 403
    assert "7 cases of the run" in text_of(
        olive.post("/admin/erase", matching=ADDRESS, form_id="a")
    )
    done = olive.post("/admin/erase/confirmed", matching=ADDRESS, form_id="b")
    assert "The text is erased" in done.text
    assert "olive Erased a text (case: 7;" in text_of(olive.get("/admin/erase"))
    assert traces_of(WORD, team.workspace) == set()


@pytest.mark.parametrize("text", [ADDRESS, 'Straße "7" / 😀', "O'Hara & Co", "Дарья Ли", "a\\b c"])
def test_text_is_found_however_a_file_spells_it(text):
    wanted = WantedText(text)
    escapes = [json.dumps, lambda one: json.dumps(json.dumps(one)), quote, html.escape, str]
    for spelled in (escape(cased) for escape in escapes for cased in (text, text.upper())):
        assert wanted.is_in(f"<{spelled}>"), spelled
        assert not wanted.is_in(wanted.cut_from(spelled))
    assert not wanted.is_in(text[:-1])


@pytest.mark.databases("sqlite", "postgresql")
def test_anonymised_account_leaves_its_labels_and_no_name(team, cli, visit):
    account = team.hire("Quillfeather")
    run = team.run()
    team.label(team.queue(reviewers=[account.name]), account.name, "pass")
    team.queue(kind="annotation", adjudication={"adjudicator_users": [account.email]})
    assert "Nothing was changed" in cli("user", "anonymise", WORD).out
    assert "accounts" in traces_of(WORD, team.workspace)
    assert visit("adam").post("/admin/people/1/anonymise").status_code == 403
    assert visit("adam").post(f"/admin/people/{account.id}/anonymise").status_code == 200
    assert traces_of(WORD, team.workspace) == set()
    assert team.gate(run, POLICY).decision == "PASS"
    assert cli("user", "reactivate", account.name).code == 2


@pytest.mark.parametrize("erased_first", [True, False])
def test_a_returned_row_on_an_erased_case_leaves_the_others_due_their_labels(
    team, cli, erased_first
):
    team.store("v1", [CaseRecord("c0", ADDRESS, "Yes"), CaseRecord("c1", "Question", "No")])
    queue = team.queue(vendor_annotators=["ann", "bo"], num_annotators_per_item=2)
    assert cli("queue", "sheet", queue.id, "-o", "out.csv").code == 0
    rows = [row for row in read_rows("out.csv") if row["annotator"] == "ann"]
    rows.sort(key=lambda row: row["case_id"], reverse=not erased_first)
    erase(cli)
    back = write_rows("back.csv", filled(rows, "pass"), ["case_id", "annotator", "value", "row_id"])
    done = cli("queue", "upload", queue.id, back, "--as", "adam")
    assert done.code == 0, done.err
    team.session.expire_all()
    assert {item.case_key: item.wanted for item in team.items(queue)} == {"c0": 0, "c1": 1}


def test_an_erased_case_that_lacks_votes_is_exported_as_missing(team, cli):
    team.store("v1", [CaseRecord("c0", ADDRESS, "Yes")])
    queue = team.queue(reviewers=["mia", "max", "mo"], reading="majority")
    team.label(queue, "mia", "pass")
    erase(cli)
    team.session.expire_all()
    columns, [row] = export_rows(team.session, queue, "values")
    assert row[columns.index("state")] == team.item(queue, "c0").state == "missing"
