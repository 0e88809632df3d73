import socket
import ssl
import subprocess
from dataclasses import replace
from datetime import date, timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from hypothesis import example, given
from hypothesis import strategies as st
from sqlalchemy import select, update

from secondread.app import clock
from secondread.app.config import Config
from secondread.app.errors import Outage
from secondread.app.mail import delivery
from secondread.app.mail.letters import Letter
from secondread.app.mail.settings import Smtp
from secondread.app.models import Base, Job
from secondread.app.models.workspace_settings import write_setting
from secondread.app.review import queue_changes, rounds
from secondread.app.review.deactivation import deactivate_account
from tests.support import servers
from tests.support.mail import folder_mail, link_in, parse, run_jobs
from tests.support.team import text_of

LETTER = Letter("mia@example.org", "Hello", "Hello\n")


@pytest.fixture
def mailing(workspace, smtp_server):
    """The workspace sends through the SMTP server."""
    workspace.config = Config.from_environment()
    return smtp_server


def test_opening_a_queue_mails_each_reviewer_its_link_and_deadline(team, mailing):
    team.workspace.config = replace(team.workspace.config, base_url="https://review.example.org/")
    team.run()
    queue = team.queue(
        name="Weekly", sample=10, reviewers=["mia", "max"], deadline=date(2099, 3, 4)
    )
    run_jobs(team.workspace)
    assert mailing.subjects("mia") == mailing.subjects("max") == ["Please review: Weekly"]
    body = mailing.messages[0].get_content()
    assert f"https://review.example.org/queues/{queue.id}/review" in body
    assert "The deadline is 4 Mar 2099." in body


def test_added_reviewer_alone_is_mailed_and_a_further_round_mails_again(team):
    team.run(size=100)
    flagged, sampled = team.queue(name="F", kind="flagged"), team.queue(name="S", sample=10)
    assert len(folder_mail(team.workspace)) == 2
    queue_changes.add_reviewer(team.session, flagged, "max", None)
    rounds.extend(team.session, sampled, 2, None)
    team.session.commit()
    assert [(one["To"], one["Subject"]) for one in folder_mail(team.workspace)[2:]] == [
        ("max@example.org", "Added as a reviewer: F"),
        ("mia@example.org", "More to review: S"),
    ]


def test_delayed_mail_keeps_its_occasion_and_says_what_is_left_for_its_reader(team):
    team.run(size=100)
    queue = team.queue(name="S", sample=10, reviewers=["mia", "max"])
    team.label(queue, "mia", "pass")
    rounds.extend(team.session, queue, 2, None)
    queue_changes.set_quota(team.session, queue, team.reviewer(queue, "max").id, 0, None)
    team.session.commit()
    mail = folder_mail(team.workspace)
    assert [one["Subject"] for one in mail[::2]] == ["Please review: S", "More to review: S"]
    assert "You have up to 10 cases to label." in mail[2].get_content()
    assert "No case waits for you." in mail[3].get_content()


def test_opting_out_or_being_deactivated_stops_mail_that_was_already_waiting(team, visit):
    team.run()
    team.queue(sample=10, reviewers=["mia", "max", "mo"])
    visit("mia").post("/account/emails", review_emails="off")
    deactivate_account(team.session, team.accounts["max"], None)
    team.session.commit()
    assert [one["To"] for one in folder_mail(team.workspace)] == ["mo@example.org"]
    visit().post("/forgot", name="mia")
    visit().post("/forgot", name="max")
    assert [one["To"] for one in folder_mail(team.workspace)[1:]] == ["mia@example.org"]


def test_admins_read_mail_but_no_link_is_on_the_page_or_in_the_database(team, visit):
    visit().post("/forgot", name="olive")
    visit("olive").post("/admin/people/invitations", email="new@example.org", role="owner")
    tokens = [link_in(one.get_content()).split("=")[1] for one in folder_mail(team.workspace)]
    page = visit("adam").get("/admin/mail").text
    stored = str([team.session.execute(select(one)).all() for one in Base.metadata.tables.values()])
    assert "Reset your Secondread password" in stored
    assert len(tokens) == page.count("token=[hidden]") == 2
    assert not any(token in page or token in stored for token in tokens)
    assert visit("mia").get("/admin/mail").status_code == 403


def test_links_ignore_the_host_header(app, team, visit):
    stranger = visit()
    cookie = stranger.client.get_cookie(app.config["SESSION_COOKIE_NAME"])
    stranger.client.set_cookie(cookie.key, cookie.value, domain="other.example")
    form = {"csrf_token": stranger.csrf, "name": "mia"}
    stranger.client.post("/forgot", data=form, base_url="http://other.example")
    assert "\nhttp://127.0.0.1:8000/reset?" in folder_mail(team.workspace)[0].get_content()


def test_demo_workspace_never_uses_the_smtp_server(team, visit, mailing):
    write_setting(team.session, "demo", True)
    team.session.commit()
    visit().post("/forgot", name="mia")
    assert len(folder_mail(team.workspace)) == 1
    assert not mailing.messages


def test_refused_mail_is_shown_to_admins_who_can_retry_it(team, visit, mailing):
    mailing.refusals["mia@example.org"] = "550 No such <b>mailbox</b>"
    visit().post("/forgot", name="mia")
    run_jobs(team.workspace)
    page = visit("adam").get("/admin/mail")
    assert "550 No such &lt;b&gt;mailbox" in page.text
    assert "not tried again" in text_of(page)
    assert "Mail stuck" in text_of(visit("adam").get("/projects"))
    mailing.refusals.clear()
    visit("adam").post("/admin/mail/retry")
    run_jobs(team.workspace)
    assert mailing.subjects("mia") == ["Reset your Secondread password"]
    assert "Mail stuck" not in text_of(visit("adam").get("/projects"))


def test_deferred_mail_is_tried_again_by_itself_until_an_admin_gives_up(team, visit, mailing):
    for name in ("mia", "max"):
        mailing.refusals[f"{name}@example.org"] = "451 Later"
        visit().post("/forgot", name=name)
    run_jobs(team.workspace)
    mailing.refusals.clear()
    visit("adam").post(
        f"/admin/mail/{team.session.scalar(select(Job.id).order_by(Job.id))}/dismiss"
    )
    team.session.execute(update(Job).values(run_after=clock.now() - timedelta(seconds=1)))
    team.session.commit()
    run_jobs(team.workspace)
    assert [one["To"] for one in mailing.messages] == ["max@example.org"]


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=120))
@example("=?utf-8?q?x=0D=0ABcc:_other@example.org?=")
@example("Überprüfung der Antworten " * 5 + "週")
def test_a_queues_name_stays_text_in_the_subject_and_body(tmp_path_factory, name):
    path = tmp_path_factory.getbasetemp() / "letter.eml"
    delivery.write(Letter("mia@example.org", f"Please review: {name}", name), path)
    message = parse(path.read_bytes())
    assert (message["Subject"], message["Bcc"]) == (f"Please review: {name}", None)
    assert (message.get_content_type(), message.get_content()) == ("text/plain", name)


def test_server_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(delivery, "TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(Outage, match="timed out"):
        delivery.send(LETTER, Smtp(*mute.getsockname(), "none", "a@example.org", None, None))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_password_goes_only_to_a_trusted_certificate(smtp_server, security, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([servers.require("openssl"), *request.split(), *files], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    passwords = []
    smtp_server.stop()
    smtp_server.start(
        **{"ssl_context" if security == "tls" else "tls_context": context},
        auth_require_tls=False,
        authenticator=lambda *given: passwords.append(given[-1][1]) or AuthResult(success=True),
    )
    server = Smtp("127.0.0.1", smtp_server.port, security, "a@example.org", "user", "secret")
    with pytest.raises(Outage, match="certificate verify failed"):
        delivery.send(LETTER, server)
    assert not passwords
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    delivery.send(LETTER, server)
    assert (passwords, smtp_server.subjects("mia")) == ([b"secret"], ["Hello"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SMTP_HOST", "smtp://127.0.0.1:25"),
        ("SMTP_PORT", "smtp"),
        ("SMTP_SECURITY", "yes"),
        ("SMTP_USERNAME", "someone"),
        ("MAIL_FROM", "Reviews"),
        ("BASE_URL", "review.example.org"),
    ],
)
def test_wrong_mail_setting_is_refused_by_name(workspace, monkeypatch, cli, name, value):
    monkeypatch.setenv("SECONDREAD_SMTP_HOST", "127.0.0.1")
    monkeypatch.setenv(f"SECONDREAD_{name}", value)
    # On a port that is taken, so that a setting which got through would start no server.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert result.code == 2
    assert f"SECONDREAD_{name}" in result.err


def test_curly_quotes_reach_a_server_that_takes_only_seven_bits(smtp_server):
    async def keep(_server, _session, envelope):
        smtp_server.messages.append(parse(envelope.original_content))
        return "250 OK"

    smtp_server.stop()
    smtp_server.handle_DATA = keep
    # So set, the server announces no 8BITMIME and refuses any byte outside ASCII.
    smtp_server.start(decode_data=True, enable_SMTPUTF8=False)
    body = f"Review “Wöchentlich”.\n{'long ' * 300}\nhttp://127.0.0.1/join?token=abc\n"
    server = Smtp("127.0.0.1", smtp_server.port, "none", "Prüfung <a@example.org>", None, None)
    delivery.send(Letter("mia@example.org", "“Wöchentlich”", body), server)
    assert smtp_server.messages[0].get_content().splitlines() == body.splitlines()


@pytest.mark.parametrize(
    "reply",
    [
        "530 5.7.0 Must issue a STARTTLS command first",
        "550 5.4.5 Daily user sending limit exceeded",
        "550 5.7.1 Daily SMTP relay limit exceeded for user",
        "554 5.7.1 Relay access denied",
    ],
)
def test_refusal_that_is_about_our_account_is_worth_another_try(smtp_server, reply):
    smtp_server.refusals[LETTER.to] = reply
    with pytest.raises(Outage, match=reply):
        delivery.send(LETTER, Smtp("127.0.0.1", smtp_server.port, "none", "a@b.org", None, None))
