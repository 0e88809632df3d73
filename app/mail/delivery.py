"""A letter's way out: to an SMTP server through Flask-Mail, or to a file."""

import re
import smtplib
import ssl
from contextlib import suppress
from email.charset import QP, Charset
from email.header import Header
from email.mime.text import MIMEText
from email.policy import compat32
from pathlib import Path

from flask import Flask
from flask_mail import Connection, Mail, Message

from secondread.app.errors import Outage, Refusal
from secondread.app.mail.letters import Letter
from secondread.app.mail.settings import DEFAULT_SENDER, Smtp

TIMEOUT_SECONDS = 20
# Servers give these a permanent code, but they are about our account and not about one message:
# a missing sign-in or STARTTLS, a refused relay, a sending limit.
ABOUT_OUR_ACCOUNT = re.compile(
    r"^53[0458]\b|\b5\.4\.5\b|\b5\.7\.57\b|authenticat|relay(ing)? (access )?(denied|not)"
    r"|(daily|hourly|sending|submission|rate)[\w ]*(limit|quota)|try again later",
    re.IGNORECASE,
)

# Flask-Mail works only in an app's context, and the worker needs none of the pages.
_app = Flask(__name__)
_mail = Mail(_app)


class _Message(Message):
    def __init__(self, letter: Letter, sender: str) -> None:
        super().__init__(letter.subject, [letter.to], letter.body, sender=sender)

    def as_bytes(self) -> bytes:
        """Flask-Mail would obey an encoded word in a queue's name, even one for a line break."""
        mime = self._message()
        mime.policy = compat32.clone(linesep="\r\n")
        if "=?" in self.subject or not self.subject.isascii():
            encoded = Header(self.subject, "utf-8", header_name="Subject").encode()
            mime.replace_header("Subject", encoded)
        mime["Auto-Submitted"] = "auto-generated"
        return mime.as_bytes()


class _SevenBitMessage(_Message):
    """Flask-Mail's own body is 8-bit, which a server need not take."""

    def _mimetext(self, text: str | None, subtype: str = "plain") -> MIMEText:
        charset = Charset("utf-8")
        charset.body_encoding = QP
        return MIMEText(text or "", subtype, charset)  # type: ignore[arg-type]


class _Connection(Connection):
    """Flask-Mail's own has no time-out, and checks no certificate."""

    def __init__(self, server: Smtp) -> None:
        super().__init__(_mail)
        self.server = server

    def configure_host(self) -> smtplib.SMTP:
        server = self.server
        trust = ssl.create_default_context()
        address = (server.host, server.port)
        if server.security == "tls":
            self.host = smtplib.SMTP_SSL(*address, timeout=TIMEOUT_SECONDS, context=trust)
        else:
            self.host = smtplib.SMTP(*address, timeout=TIMEOUT_SECONDS)
        if server.security == "starttls":
            self.host.starttls(context=trust)
        if server.username and server.password:
            self.host.login(server.username, server.password)
        return self.host

    def __exit__(self, *_error: object) -> None:
        # A server that took the message and then hung up must not be sent it again.
        with suppress(OSError):
            if self.host:
                self.host.quit()


def send(letter: Letter, server: Smtp) -> None:
    """Hand a letter to the server. An Outage is worth another try, and a Refusal is not."""
    try:
        with _app.app_context(), _Connection(server) as connection:
            connection.send(_SevenBitMessage(letter, server.sender))
    except OSError as error:
        cause = _cause_of(error)
        fault = Refusal if _is_final(error, cause) else Outage
        raise fault(letter.redact(f"{server.host}:{server.port}: {cause}")) from None
    except UnicodeError:
        raise Refusal("SMTP cannot carry the letters in this address or its password.") from None


def write(letter: Letter, path: Path) -> None:
    """Save a letter. It holds the real link, so only the server's own user may read it."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        with _app.app_context():
            path.write_bytes(_Message(letter, DEFAULT_SENDER).as_bytes())
    except UnicodeError:
        raise Refusal("Mail cannot carry the letters in this address.") from None


def _cause_of(error: OSError) -> str:
    """The server's reply with its code first, or else the system's words."""
    reply: bytes | str
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, reply = next(iter(error.recipients.values()))
    elif isinstance(error, smtplib.SMTPResponseException):
        code = error.smtp_code
        reply = error.smtp_error
    else:
        return error.strerror or str(error)
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return f"{code} {text}".replace("\0", "")


def _is_final(error: OSError, cause: str) -> bool:
    """Whether the server refused this one message for good. Other faults can be mended."""
    of_this_message = isinstance(error, smtplib.SMTPRecipientsRefused | smtplib.SMTPDataError)
    return of_this_message and cause.startswith("5") and not ABOUT_OUR_ACCOUNT.search(cause)
