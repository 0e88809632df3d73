from dataclasses import replace
from datetime import timedelta

import httpx
import pytest

from secondread.app import clock
from secondread.app.accounts import queries
from secondread.app.web import create_app
from tests.support.team import PASSWORD, Visitor, field_of, quick_hash


def sign_in(visitor, name, password=PASSWORD, address="127.0.0.1", path="/login", **headers):
    form = {"csrf_token": visitor.csrf, "name": name, "password": password}
    peer = {"REMOTE_ADDR": address}
    return visitor.client.post(path, data=form, environ_base=peer, headers=headers)


def guess(visitor, name, times, **options):
    return [sign_in(visitor, name, "wrong", **options).status_code for _ in range(times)]


@pytest.mark.parametrize("base_url", [None, "https://review.example.org"])
def test_cookies_are_http_only_same_site_and_secure_under_https(team, base_url):
    team.workspace.config = replace(team.workspace.config, base_url=base_url)
    cookies = sign_in(Visitor(create_app(team.workspace)), "mia").headers.getlist("Set-Cookie")
    assert len(cookies) == 2
    for cookie in cookies:
        assert "HttpOnly" in cookie
        assert "SameSite=Lax" in cookie
        assert ("; Secure" in cookie) == bool(base_url)


def test_signing_out_ends_a_copy_of_that_session_and_no_other(app, visit):
    here, elsewhere, copy = visit("mia"), Visitor(app, "mia"), app.test_client()
    cookie = here.client.get_cookie(app.config["SESSION_COOKIE_NAME"])
    copy.set_cookie(cookie.key, cookie.value)
    assert copy.get("/account").status_code == 200
    here.post("/logout")
    assert (copy.get("/account").status_code, elsewhere.get("/account").status_code) == (302, 200)
    Visitor(app, "mia").post("/account/sign-out-everywhere")
    assert elsewhere.get("/account").status_code == 302


def test_session_ends_after_thirty_days(visit, monkeypatch):
    signed_in, start = visit("mia"), clock.now()
    for days, status in ((29, 200), (31, 302)):
        monkeypatch.setattr(clock, "now", lambda days=days: start + timedelta(days))
        assert signed_in.get("/account").status_code == status


@pytest.mark.parametrize("path", ["/login", "/logout", "/forgot", "/admin/people/invitations"])
def test_form_without_this_sessions_csrf_token_is_refused(visit, path):
    for form in ({}, {"csrf_token": visit().csrf}):
        assert visit("olive").client.post(path, data=form).status_code == 400


@pytest.mark.parametrize("path", ["/login", "/account", "/admin/mail", "/nowhere", "/api/v1/no"])
def test_every_reply_forbids_inline_code_framing_and_caching(visit, path):
    headers = visit("mia").get(path).headers
    rules = headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(rules)
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "same-origin")


def test_signing_in_returns_to_the_page_asked_for_and_never_to_another_site(visit):
    login = visit().get("/account?tab=1").location
    assert sign_in(visit(), " MIA@example.org", path=login).location == "/account?tab=1"
    for other in ("https://other.example", "//other.example", "/%5Cother.example", "/%09/other"):
        assert sign_in(visit(), "mia", path=f"/login?next={other}").location == "/"


def test_ten_wrong_passwords_close_that_name_for_a_while_and_no_other(visit, monkeypatch):
    assert guess(visit(), "mia", 11) == [422] * 10 + [429]
    assert sign_in(visit(), " MIA ").status_code == 429
    assert sign_in(visit(), "mia", **{"X-Forwarded-For": "192.0.2.1"}).status_code == 429
    assert sign_in(visit(), "max").status_code == 303
    later = clock.now() + timedelta(minutes=16)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert guess(visit(), "mia", 11) == [422] * 10 + [429]


def test_unknown_name_is_answered_and_limited_like_a_known_one(visit, monkeypatch):
    monkeypatch.setattr(queries, "_decoy_hash", quick_hash)
    assert guess(visit(), "nobody", 11) == guess(visit(), "mia", 11)


def test_stranger_cannot_lock_out_another_address_or_a_known_browser(app, visit):
    visit("mia").post("/logout")
    guess(visit(), "mia", 11)
    assert sign_in(Visitor(app), "mia", address="192.0.2.1").status_code == 303
    for number in range(9):
        guess(visit(), "mia", 10, address=f"198.51.100.{number}")
    assert guess(visit(), "mia", 1, address="203.0.113.1") == [429]
    assert sign_in(visit("max"), "mia", "wrong").status_code == 429
    assert sign_in(visit("mia"), "mia").status_code == 303


def test_fifty_reviewers_at_one_address_are_never_limited(app, team):
    names = [team.hire(f"reviewer{number}").name for number in range(50)]
    statuses = {sign_in(Visitor(app), name).status_code for name in names + ["mia"] * 12}
    assert statuses == {303}


def test_behind_a_declared_proxy_the_forwarded_address_counts(team, monkeypatch):
    monkeypatch.setenv("SECONDREAD_PROXIES", "1")
    visitor = Visitor(create_app(team.workspace))
    assert guess(visitor, "mia", 11, **{"X-Forwarded-For": "192.0.2.1"})[-1] == 429
    assert sign_in(visitor, "mia", **{"X-Forwarded-For": "192.0.2.2"}).status_code == 303


def test_guesses_at_ones_current_password_are_limited(visit):
    tries = [visit("mia").post("/account/password", current="wrong") for _ in range(11)]
    assert [response.status_code for response in tries] == [422] * 10 + [429]


def test_failures_are_counted_across_processes(visit, server):
    guess(visit(), "mia", 9)
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
        form = {"csrf_token": field_of(client.get("/login").text, "csrf_token"), "name": "mia"}
        assert [client.post("/login", data=form).status_code for _ in range(2)] == [422, 429]
