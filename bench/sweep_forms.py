"""Every form of the pages, and the pages that only a form or a mailed link leads to."""

import re

from sqlalchemy import func, select

from bench.sweep_requests import Sweep
from bench.sweep_workspace import POLICY, RUN, RUN_FILE, failed_case, filled_in
from secondread.app import clock
from secondread.app.accounts.links import Purpose, link_path, make_link
from secondread.app.models import Job, JobState, LongRequest, Queue
from secondread.app.web.queues.form import FORM_CHANGES
from tests.support.mail import link_in, parse
from tests.support.team import PASSWORD

PROJECT = "/projects/default"
NEW_PASSWORD = {"password": PASSWORD, "again": PASSWORD}


def submit_all(sweep: Sweep, receiver: str) -> None:
    _review(sweep)
    _resolve(sweep)
    _open_queues(sweep)
    _manage_queues(sweep)
    _return_a_sheet(sweep)
    _keep_a_project(sweep, receiver)
    _keep_the_server(sweep)
    _join_and_leave(sweep)
    _remove(sweep)


def _review(sweep: Sweep) -> None:
    for step in ("reviewer.submit_label", "reviewer.undo", "reviewer.submit_label"):
        page = sweep.do("mia", "GET", "/queues/6/review")
        sweep.submit("mia", sweep.form_on(page, step), value="fail")
    history = sweep.do("mia", "GET", "/queues/6/labels")
    sweep.do("mia", "GET", _found(r"/queues/6/labels/\d+", history.text))
    case = sweep.do("olive", "GET", f"{PROJECT}/runs/pictured/cases/0")
    sweep.do("olive", "GET", _found(r"/images/[\w/-]+", case.text))


def _resolve(sweep: Sweep) -> None:
    form = sweep.form_on(sweep.do("olive", "GET", "/queues/1/resolve"), "adjudication.resolve")
    sweep.do("olive", "GET", form.action)
    form.values.pop("start_from", None)
    following = sweep.submit("olive", form, value="pass")
    sweep.submit("olive", sweep.form_on(following, "adjudication.undo"))


def _open_queues(sweep: Sweep) -> None:
    page = sweep.do("olive", "GET", f"{PROJECT}/queues/new?run=new")
    typed = {"reviewers": "mia", "criterion": "correct", "sizing": "fixed", "sample": "60"}
    for endpoint in ("queue_form.cost", "queue_form.plan", "queue_form.create"):
        form = sweep.form_on(page, endpoint)
        reply = sweep.submit("olive", form, **typed, **dict.fromkeys(FORM_CHANGES))
    sweep.post("olive", f"{reply.url.removeprefix(sweep.url)}/void")
    sweep.press("olive", f"{PROJECT}/runs/undecided/decide", reviewers="mia")


def _manage_queues(sweep: Sweep) -> None:
    sweep.post("olive", "/queues/2/extend")
    sweep.post("olive", "/queues/7/resume", budget=20_000)
    sweep.press("olive", "/queues/1/settings")
    sweep.post("olive", "/queues/1/reviewers", name="max")
    added = sweep.team.reviewer(sweep.team.session.get_one(Queue, 1), "max").id
    sweep.post("olive", f"/queues/1/reviewers/{added}/quota", quota=100)
    sweep.post("olive", f"/queues/1/reviewers/{added}/remove")
    key = sweep.do("olive", "GET", "/queues/1/keys/random")
    sweep.submit("olive", sweep.form_on(key, "keys.save"), value="pass")
    sweep.post("olive", "/queues/1/close")


def _return_a_sheet(sweep: Sweep) -> None:
    sheet = filled_in(sweep.do("olive", "GET", "/queues/5/sheet.csv").content, rows=30)
    form = sweep.form_on(sweep.do("olive", "GET", "/queues/5/sheets"), "sheets.preview")
    commit = sweep.form_on(sweep.submit("olive", form, sheet), "sheets.commit")
    sweep.submit("olive", commit, discard=None)
    sweep.do("olive", "GET", commit.action)


def _keep_a_project(sweep: Sweep, receiver: str) -> None:
    sweep.press("olive", "/projects", name="second")
    sweep.press("olive", f"{PROJECT}/settings")
    sweep.post("olive", f"{PROJECT}/policies/release?run=new", policy=POLICY)
    case = failed_case(sweep.team)
    sweep.post("olive", f"{RUN}/reasons", criterion="correct", reason="vague", case=case)
    sweep.do("olive", "GET", f"{PROJECT}/runs/bare/dataset.jsonl")
    page = sweep.press("olive", f"{PROJECT}/webhooks", url=receiver)
    for endpoint in ("webhooks.test", "webhooks.remove"):
        sweep.submit("olive", sweep.form_on(page, endpoint))

    form = sweep.form_on(sweep.do("olive", "GET", f"{PROJECT}/import"), "imports.new")
    preview = sweep.submit("olive", form, RUN_FILE, name="uploaded", preview="1")
    columns = sweep.form_on(preview, "imports.mapped")
    columns.values.pop("add-score", None)
    sweep.submit("olive", columns)
    # The preview was the worker's, and a form that names no action comes back to its page.
    handed = sweep.team.session.scalar(select(func.max(LongRequest.id)))
    token = {"csrf_token": sweep.csrf_tokens["olive"]}
    sweep.send("olive", "POST", f"/progress/{handed}", data=token)


def _keep_the_server(sweep: Sweep) -> None:
    sweep.press("olive", "/admin/quota")
    failed = {"state": JobState.FAILED, "error": "No answer.", "finished_at": clock.now()}
    sweep.team.session.add(Job(task="send_reset", arguments={}, **failed))
    sweep.team.session.commit()
    page = sweep.do("olive", "GET", "/admin/mail")
    for endpoint in ("mail.dismiss", "mail.retry"):
        sweep.submit("olive", sweep.form_on(page, endpoint))
    leaver = f"/admin/people/{sweep.team.accounts['reviewer4'].id}"
    sweep.post("olive", f"{leaver}/role", role="admin")
    sweep.post("olive", f"{leaver}/deactivate")
    sweep.post("olive", f"{leaver}/reactivate")


def _join_and_leave(sweep: Sweep) -> None:
    page = sweep.post("olive", "/admin/people/invitations", email="x@example.org", role="member")
    sweep.submit("olive", sweep.form_on(page, "people.revoke"))
    sweep.post("olive", "/admin/people/invitations", email="nell@example.org", role="member")
    sweep.press("nell", _mailed_link(sweep, "nell"), name="nell", **NEW_PASSWORD)
    sweep.do("nell", "GET", "/account")
    sweep.post("nell", "/account/emails")
    sweep.post("nell", "/account/notices")
    page = sweep.post("nell", "/account/tokens", name="sweep")
    sweep.submit("nell", sweep.form_on(page, "account.revoke_token"))
    sweep.post("nell", "/account/password", current=PASSWORD, **NEW_PASSWORD)
    sweep.post("nell", "/account/email", current=PASSWORD, email="other@example.org")
    sweep.press("nell", _mailed_link(sweep, "other"))
    sweep.post("nell", "/account/sign-out-everywhere")

    sweep.do("mo", "GET", "/login")
    sweep.post("mo", "/forgot", name="mo")
    sweep.press("mo", _mailed_link(sweep, "mo"), **NEW_PASSWORD)
    sweep.post("mo", "/logout")
    session = sweep.team.session
    _, token = make_link(session, Purpose.SIGN_IN, account_id=sweep.team.accounts["mo"].id)
    session.commit()
    sweep.press("mo", link_path(Purpose.SIGN_IN, token))


def _remove(sweep: Sweep) -> None:
    found = sweep.press("olive", "/admin/erase", matching="Question 72:")
    sweep.submit("olive", sweep.form_on(found, "erasure.erase"))
    sweep.press("olive", f"/admin/people/{sweep.team.accounts['reviewer5'].id}/anonymise")
    sweep.post("olive", f"{RUN}/rename", new_name="renamed")
    sweep.press("olive", f"{PROJECT}/runs/bare/delete", name="bare")
    sweep.press("olive", f"{PROJECT}/runs/renamed/delete", name="renamed")


def _mailed_link(sweep: Sweep, to: str) -> str:
    files = sweep.team.workspace.config.mail_folder.glob("*.eml")
    letters = (parse(file.read_bytes()) for file in sorted(files, reverse=True))
    return link_in(next(one for one in letters if one["To"] == f"{to}@example.org").get_content())


def _found(pattern: str, page: str) -> str:
    return re.findall(pattern, page)[0]
