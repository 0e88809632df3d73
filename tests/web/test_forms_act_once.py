"""A double click, a reload or two requests at one instant do what a single one does."""

import io
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from html import unescape
from http.cookiejar import CookieJar
from pathlib import Path
from threading import Barrier, Event
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPCookieProcessor, build_opener

import pytest
from sqlalchemy import event, select

from secondread.app import clock
from secondread.app.models import Account, ApiToken, Base, Queue, Run
from secondread.app.web.shared.access import Access
from tests.support import servers
from tests.support.routes import addresses, routes
from tests.support.team import PASSWORD, Visitor, field_of, text_of

NEW_QUEUE = "/projects/default/queues/new"
SAMPLE = {"run": "v1", "criterion": "correct", "sample": "10", "reviewers": "mia"}
# These store nothing, or must run each time. Exempting another route has to be a change here too.
REPEATABLE = {
    "progress.pass_on",
    "erasure.page",
    "queue_form.plan",
    "queue_form.cost",
    "sign_in.submit",
}
REPEATABLE |= {"adjudication.resolve", "adjudication.undo"}


def hidden_fields(html):
    """Those that the page's last form has."""
    return dict(re.findall(r'name="(csrf_token|form_id)" value="([^"]*)"', html))


def form_on(visitor, path):
    return hidden_fields(visitor.get(path).text)


def secret_on(response):
    return unescape(re.search(r'class="secret">([^<]*)', response.text)[1])


def test_every_route_that_takes_a_form_runs_once(app, team, visit, monkeypatch):
    team.run()
    team.queue(reviewers=["olive"])
    olive, calls, expected = visit("olive"), [], []
    form = form_on(olive, "/account")
    for rule, method in routes(app, "POST"):
        view = app.view_functions[rule.endpoint]
        if rule.endpoint.startswith("api."):
            continue

        def counting(endpoint=rule.endpoint, **_arguments):
            calls.append(endpoint)
            return "done"

        counting.__dict__.update(view.__dict__)
        monkeypatch.setitem(app.view_functions, rule.endpoint, counting)
        address = addresses(app, rule, method, {})[0]
        assert [olive.post(address, **form).text for _ in range(2)] == ["done", "done"]
        twice = rule.endpoint in REPEATABLE or view.access == Access.REVIEWER
        expected += [rule.endpoint] * (2 if twice else 1)
    assert calls == expected
    assert len(set(calls)) > 30


def test_no_template_writes_its_own_csrf_field_and_so_goes_without_an_id(app):
    templates = Path(app.root_path, app.template_folder).rglob("*.html")
    assert [path.name for path in templates if "csrf_token" in path.read_text()] == ["_ui.html"]
    assert "form_id" in form_on(Visitor(app), "/forgot")


@pytest.mark.databases("sqlite", "postgresql")
def test_requests_at_one_instant_on_two_servers_open_one_queue(team):
    team.run()
    browser, start = build_opener(HTTPCookieProcessor(CookieJar())), Barrier(4)

    def send(url, form):
        start.wait()
        with browser.open(url + NEW_QUEUE, urlencode(form).encode()) as reply:
            return urlsplit(reply.url).path

    with ExitStack() as stack:
        urls = [stack.enter_context(servers.serve()).url for _ in range(2)]
        login = hidden_fields(browser.open(f"{urls[0]}/login").read().decode())
        login |= {"name": "olive", "password": PASSWORD}
        browser.open(f"{urls[0]}/login", urlencode(login).encode()).close()
        form = hidden_fields(browser.open(urls[0] + NEW_QUEUE).read().decode()) | SAMPLE
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(send, urls * 2, [form] * 4)) == ["/queues/1"] * 4
    assert team.count(Queue) == 1


def test_a_second_click_on_import_leads_to_the_run_with_its_message(app, team, visit):
    olive, path = visit("olive"), "/projects/default/import"
    form, cookie = form_on(olive, path), app.config["SESSION_COOKIE_NAME"]
    before = olive.client.get_cookie(cookie).value
    for _ in range(2):
        # A browser drops the first reply, and its cookie with it.
        olive.client.set_cookie(cookie, before)
        file = (io.BytesIO(b"id,input,output\n1,Why?,Because\n"), "cases.csv")
        sent = olive.post(path, **form, name="v1", file=file)
        assert sent.location == "/projects/default/runs/v1"
    assert "Imported" in text_of(olive.get(sent.location))
    assert team.count(Run) == 1


def test_a_reload_shows_the_same_invitation_and_joining_twice_signs_in(app, team, visit):
    olive = visit("olive")
    form = form_on(olive, "/admin/people") | {"email": "new@example.org", "role": "member"}
    first, second = (secret_on(olive.post("/admin/people/invitations", **form)) for _ in range(2))
    assert first == second
    newcomer, link = visit(), first[first.index("/join") :]
    form = form_on(newcomer, link) | {"name": "new", "password": PASSWORD, "again": PASSWORD}
    cookie = app.config["SESSION_COOKIE_NAME"]
    before = newcomer.client.get_cookie(cookie).value
    for _ in range(2):
        newcomer.client.set_cookie(cookie, before)
        assert newcomer.post(link, **form).status_code == 303
    assert "new@example.org" in newcomer.get("/account").text
    assert team.count(Account) == 6


def test_a_reload_makes_no_twin_token_and_the_database_cannot_give_it_away(
    team, visit, monkeypatch
):
    olive = visit("olive")
    form = form_on(olive, "/account") | {"name": "CI"}
    token = secret_on(olive.post("/account/tokens", **form))
    reloaded = olive.post("/account/tokens", **form)
    assert secret_on(reloaded) == token
    # A slow second click lands on the new page, whose form must not be ready to send.
    assert field_of(reloaded.text, "name") == ""
    stored = [team.session.execute(select(table)).all() for table in Base.metadata.sorted_tables]
    assert token not in str([[tuple(row) for row in rows] for rows in stored])

    tomorrow = clock.now() + timedelta(days=1)
    monkeypatch.setattr(clock, "now", lambda: tomorrow)
    late = olive.post("/account/tokens", **form)
    assert "Already sent" in late.text and token not in late.text
    assert team.count(ApiToken) == 1
    olive.post("/account/tokens", **form_on(olive, "/account"), name="CI")
    assert team.count(ApiToken) == 2


def test_the_next_person_at_the_browser_is_not_shown_the_token(visit):
    browser = visit("olive")
    form = form_on(browser, "/account") | {"name": "CI"}
    token = secret_on(browser.post("/account/tokens", **form))
    browser.post("/login", name="mia", password=PASSWORD)
    assert token not in browser.post("/account/tokens", **form).text


def test_a_refused_form_can_be_sent_again_corrected_or_as_it_was(team, visit):
    team.run()
    olive = visit("olive")
    form = form_on(olive, NEW_QUEUE) | SAMPLE | {"reviewers": "newcomer"}
    assert olive.post(NEW_QUEUE, **form).status_code >= 400
    assert olive.post(NEW_QUEUE, **form | {"reviewers": "mia"}).location == "/queues/1"
    team.hire("newcomer")
    assert [olive.post(NEW_QUEUE, **form).location for _ in range(2)] == ["/queues/2"] * 2


def test_a_repeat_does_not_wait_for_ever(app, visit, monkeypatch):
    olive, begun, may_end = visit("olive"), Event(), Event()
    form = form_on(olive, "/account")

    def slow():
        begun.set()
        may_end.wait(30)
        return "done"

    slow.access = Access.SIGNED_IN
    monkeypatch.setitem(app.view_functions, "account.emails", slow)
    monkeypatch.setattr("secondread.app.web.shared.once.WAIT_SECONDS", 0)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(olive.post, "/account/emails", **form)
        begun.wait(30)
        impatient = olive.post("/account/emails", **form)
        may_end.set()
    assert "still being worked on" in impatient.text
    assert olive.post("/account/emails", **form).text == "done"


def test_a_label_costs_no_statement_for_it(workspace, team, visit):
    team.run()
    queue, mia, statements = team.queue(), visit("mia"), []
    event.listen(workspace.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    mia.label(queue, "pass", form_id="1")
    assert statements and not [one for one in statements if "sent_forms" in one]
