"""Against oidc-provider-mock on loopback."""

import shutil
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest
from sqlalchemy import func, select

from secondread.app.accounts.invitations import first_owner_token, invite, open_invitations
from secondread.app.accounts.queries import find_account
from secondread.app.accounts.sign_in_settings import sign_in_settings
from secondread.app.accounts.tokens import account_for_token, issue_token
from secondread.app.config import Config
from secondread.app.errors import Refusal
from secondread.app.models import Account, ProviderIdentity, Role
from secondread.app.web import create_app
from secondread.app.workspace import Workspace
from tests.support import servers
from tests.support.browser import Browsers
from tests.support.mail import folder_mail, link_in, run_jobs
from tests.support.team import PASSWORD, field_of, text_of

# The mock uses parts of Authlib that are on their way out.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


class Provider:
    def __init__(self, url, http):
        self.url, self.http = url, http

    def know(self, subject, email, **claims):
        claims = {"email": email, **(claims or {"email_verified": True})}
        self.http.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def authorize(self, browser, subject, path="/login/sso", **form):
        """Start a sign-in, and return the address that the provider sends the browser back to."""
        there = browser.get(path).location
        back = urlsplit(self.http.post(there, data={"sub": subject, **form}).headers["location"])
        return f"{back.path}?{back.query}"


@pytest.fixture(scope="module")
def provider():
    from oidc_provider_mock import run_server_in_thread

    with pytest.MonkeyPatch.context() as patch, httpx.Client(trust_env=False) as http:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        with run_server_in_thread(require_nonce=True) as server:
            # To a browser, this is another site than 127.0.0.1, where the product is.
            yield Provider(f"http://localhost:{server.server_port}", http)


@pytest.fixture
def configure(team, monkeypatch):
    def set_environment(issuer, passwords="on"):
        monkeypatch.setenv("SECONDREAD_OIDC_ISSUER", issuer)
        monkeypatch.setenv("SECONDREAD_OIDC_CLIENT_ID", "secondread")
        monkeypatch.setenv("SECONDREAD_OIDC_CLIENT_SECRET", "a secret")
        monkeypatch.setenv("SECONDREAD_PASSWORDS", passwords)

    return set_environment


@pytest.fixture
def site(team, configure, template_cache):
    """`site(issuer)` is the app, set to use that provider."""

    def make(*settings):
        configure(*settings)
        team.workspace.config = Config.from_environment()
        app = create_app(team.workspace)
        app.testing = True
        app.jinja_env.bytecode_cache = template_cache
        return app

    return make


def whose(browser):
    page = browser.get("/account")
    return text_of(page).partition("Your account ")[2] if page.status_code == 200 else None


def post(browser, path, page=None, **form):
    token = field_of(browser.get(page or path).text, "csrf_token")
    return browser.post(path, data={"csrf_token": token, **form})


def test_invited_person_signs_in_with_chromium(team, provider, configure, chromium):
    configure(provider.url, "off")
    token = invite(team.session, "dara@example.org", Role.ADMIN, team.accounts["olive"])
    team.session.commit()
    provider.know("dara-1", "Dara@Example.org")
    provider.know("stranger", "stranger@example.org")
    with servers.serve() as server:
        browse = Browsers(chromium, server.url)
        page = browse(None)
        # The mock's page names a style sheet on the internet.
        page.route(
            lambda url: not url.startswith((server.url, provider.url)), lambda route: route.abort()
        )

        def sign_in_as(subject):
            assert not page.locator("[type=password]").count()
            page.get_by_role("link", name="Use single sign-on").click()
            page.get_by_placeholder("sub").fill(subject)
            page.get_by_role("button", name="Authorize").click()

        page.goto(f"/join?token={token}")
        sign_in_as("stranger")
        assert "has no account or invitation" in page.get_by_role("alert").inner_text()
        sign_in_as("dara-1")
        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("heading", name="Sign in").wait_for()
        page.goto("/admin/people")
        sign_in_as("dara-1")
        page.get_by_role("heading", name="People").wait_for()
        browse.close()
    dara = find_account(team.session, "dara")
    assert (dara.email, dara.role, dara.password_hash) == ("dara@example.org", "admin", None)
    assert not open_invitations(team.session)


def test_account_goes_by_email_once_and_by_subject_after(team, provider, site, cli):
    app = site(provider.url)

    def sign_in(subject, email, **claims):
        provider.know(subject, email, **claims)
        browser = app.test_client()
        reply = browser.get(provider.authorize(browser, subject))
        return whose(browser) or text_of(reply)

    assert "mia@example.org" in sign_in("m1", "mia@example.org")
    assert "mia@example.org · Member" in sign_in("m1", "olive@example.org")
    assert "belongs to another user" in sign_in("m2", "mia@example.org")
    assert cli("user", "unlink", "mia").code == 0
    assert "mia@example.org · Member" in sign_in("m2", "mia@example.org", xms_edov=True)

    invite(team.session, "mia@other.example", Role.MEMBER, team.accounts["olive"])
    team.session.commit()
    assert "mia2 · mia@other.example" in sign_in("m3", "mia@other.example", email_verified="true")

    assert cli("user", "deactivate", "mia").code == 0
    assert "Your account is deactivated" in sign_in("m2", "mia@example.org")


@pytest.mark.parametrize("mailed", [False, True], ids=["copied link", "mailed link"])
def test_whoever_used_a_copied_invitation_is_out_once_its_owner_comes(team, provider, site, mailed):
    app = site(provider.url)
    copied = invite(team.session, "dara@example.org", Role.ADMIN, team.accounts["olive"])
    team.session.commit()
    run_jobs(team.workspace)
    [letter] = folder_mail(team.workspace)
    link = link_in(letter.get_content()) if mailed else f"/join?token={copied}"
    first = app.test_client()
    post(first, link, name="dara", password=PASSWORD, again=PASSWORD)
    assert whose(first)
    token = issue_token(team.session, find_account(team.session, "dara"), "script")
    team.session.commit()

    owner = app.test_client()
    provider.know("dara-2", "dara@example.org")
    owner.get(provider.authorize(owner, "dara-2"))
    assert "dara@example.org" in whose(owner)
    again = app.test_client()
    post(again, "/login", name="dara", password=PASSWORD)
    ways_in = [whose(first), whose(again), account_for_token(team.session, token)]
    assert list(map(bool, ways_in)) == [mailed] * 3


def test_nobody_else_gets_in(team, provider, site):
    app = site(provider.url)
    team.hire("kim")
    team.hire("gone").active = False
    team.hire("squatter").folded_name = "boss@example.org"
    team.session.commit()
    verified = {"email_verified": True}
    for email, claims, words in [
        ("nobody@example.org", {}, "no account or invitation"),
        ("boss@example.org", {}, "no account or invitation"),
        ("olive@example.org", {"email_verified": False}, "has not verified"),
        ("olive@example.org", {"email_verified": "false"}, "has not verified"),
        ("olive@example.org", {"name": "Olive"}, "has not verified"),
        ("\N{KELVIN SIGN}im@example.org", {}, "has not verified"),
        (None, {}, "gave no email"),
        ("gone@example.org", {}, "deactivated"),
        ("olive@example.org", {**verified, "aud": "another", "azp": "secondread"}, "did not work"),
        ("olive@example.org", {**verified, "iss": "https://id.example"}, "did not work"),
    ]:
        provider.know("someone", email, **claims)
        browser = app.test_client()
        reply = browser.get(provider.authorize(browser, "someone"))
        assert (reply.status_code, words in text_of(reply), whose(browser)) == (403, True, None)
    assert team.session.scalar(select(func.count()).select_from(ProviderIdentity)) == 0
    assert team.session.scalar(select(func.count(Account.id))) == len(team.accounts)


def test_state_works_once_and_only_in_the_browser_that_began(provider, site):
    app = site(provider.url)
    provider.know("olive", "olive@example.org")
    browser, other = app.test_client(), app.test_client()
    cookie = app.config["SESSION_COOKIE_NAME"]

    def is_refused(who, address, words="Start again"):
        reply = who.get(address)
        return (reply.status_code, words in reply.text, whose(who)) == (403, True, None)

    cancelled = provider.authorize(browser, "olive", action="deny")
    assert is_refused(browser, cancelled, "you cancelled")
    back = provider.authorize(browser, "olive", "/login/sso?next=//elsewhere.example")
    own = provider.authorize(other, "olive")
    assert is_refused(other, back)
    assert is_refused(browser, back.replace("state=", "state=x"))
    # Another sign-in's code, under a state that is right: its nonce gives it away.
    theirs = provider.authorize(app.test_client(), "olive")
    assert is_refused(
        other, f"{theirs.partition('&state=')[0]}&state={own.partition('&state=')[2]}"
    )

    there = browser.get("/login/sso?next=//elsewhere.example").location
    first, second = (provider.http.post(there, data={"sub": "olive"}) for _ in range(2))
    other.set_cookie(cookie, browser.get_cookie(cookie).value)
    assert (
        browser.get(f"/login/sso/callback?{first.next_request.url.query.decode()}").location == "/"
    )
    assert "olive@example.org" in whose(browser)
    for replayed in (first, second):
        assert is_refused(other, f"/login/sso/callback?{replayed.next_request.url.query.decode()}")


def test_provider_that_is_down_or_silent_locks_no_operator_out(site, cli, monkeypatch):
    monkeypatch.setattr("secondread.app.web.accounts.openid.TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        browser = site(f"http://127.0.0.1:{silent.getsockname()[1]}", "off").test_client()
        assert browser.get("/login/sso").status_code == 503
    assert "provider is not answering" in browser.get("/login/sso").text

    link = link_in(cli("user", "sign-in-link", "olive").out)
    assert browser.get(link).status_code == 200 and whose(browser) is None
    assert post(browser, link).status_code == 303
    assert "olive@example.org" in whose(browser)
    assert post(browser, link, "/account").status_code == 404

    withdrawn = link_in(cli("user", "sign-in-link", "mia").out)
    cli("user", "deactivate", "mia")
    assert post(browser, withdrawn, "/account").status_code == 404


def test_with_passwords_off_no_password_or_link_to_one_works(team, site, cli):
    reset = link_in(cli("user", "reset-link", "mia").out)
    invitation = invite(team.session, "dara@example.org", Role.MEMBER, team.accounts["olive"])
    team.session.commit()
    browser = site(f"http://127.0.0.1:{servers.free_port()}", "off").test_client()
    link = link_in(cli("user", "sign-in-link", "max").out)
    form = {"password": PASSWORD, "again": PASSWORD, "current": PASSWORD}
    for path, name in [
        ("/login", "mia"),
        ("/forgot", "mia"),
        (reset, "mia"),
        (f"/join?token={invitation}", "dara"),
    ]:
        reply = post(browser, path, link, name=name, **form)
        assert (reply.status_code, "turned off" in reply.text, whose(browser)) == (403, True, None)
    post(browser, link)
    assert "assword" not in whose(browser).replace("a change of password", "")
    assert post(browser, "/account/password", "/account", **form).status_code == 403
    assert cli("user", "reset-link", "mia").code == 2
    added = cli("user", "add", "new", "--email", "new@example.org")
    assert (added.code, "password" in added.out) == (0, False)


def test_first_owner_needs_no_password_where_they_are_off(tmp_path):
    settings = dict.fromkeys(["OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET"], "x")
    settings |= {"OIDC_ISSUER": f"http://127.0.0.1:{servers.free_port()}", "PASSWORDS": "off"}
    workspace = Workspace(Config(tmp_path / "new", sign_in=settings))
    with workspace.session() as session:
        token = first_owner_token(session)
        session.commit()
    browser = create_app(workspace).test_client()
    post(browser, f"/join?token={token}", name="olive", email="olive@example.org")
    assert "olive@example.org · Owner" in whose(browser)
    workspace.engine.dispose()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"PASSWORDS": "off"}, "nobody could sign in"),
        ({"PASSWORDS": "no"}, "give on or off"),
        ({"OIDC_ISSUER": "https://id.example", "OIDC_CLIENT_ID": "x"}, "OIDC_CLIENT_SECRET"),
        (
            {"OIDC_ISSUER": "http://id.example", "OIDC_CLIENT_ID": "x", "OIDC_CLIENT_SECRET": "x"},
            "https://",
        ),
    ],
)
def test_unusable_settings_are_refused(tmp_path, settings, words):
    with pytest.raises(Refusal, match=words):
        sign_in_settings(Config(tmp_path, sign_in=settings))


def test_server_with_no_provider_imports_nothing_for_one(migrated_home, tmp_path):
    shutil.copytree(migrated_home, tmp_path / "home")
    script = """
import sys
from secondread.wsgi import app
assert app.test_client().get("/login/sso").status_code == 404
assert not {"authlib", "joserfc", "requests"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
