"""A letter's way out: to an SMTP server through Flask-Mail, or to a file."""

import smtplib
import ssl
from contextlib import suppress
from email.header import Header
from email.policy import compat32
from pathlib import Path

from flask import Flask
from flask_mail import Connection, Mail, Message

from app.errors import Outage, Refusal
from app.mail.letters import Letter
from app.mail.settings import DEFAULT_SENDER, Smtp

TIMEOUT_SECONDS = 20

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


class _Connection(Connection):
    """Flask-Mail's own has no time-out, and checks no certificate."""

    def __init__(self, server: Smtp) -> None:
        super().__init__(_mail)
        self.server = server

    def configure_host(self) -> smtplib.SMTP:
        server, trust = self.server, ssl.create_default_context()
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
    """An Outage is worth another try, and a Refusal is not."""
    try:
        with _app.app_context(), _Connection(server) as connection:
            connection.send(_Message(letter, server.sender))
    except OSError as error:
        code, cause = _reply_in(error)
        fault = Refusal if code >= 500 else Outage
        raise fault(letter.redact(f"{server.host}:{server.port}: {cause}")) from None
    except UnicodeError:
        raise Refusal("SMTP cannot carry the letters in this address or its password.") from None


def write(letter: Letter, path: Path) -> None:
    """The file holds the real link, so only the server's own user may read it."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        with _app.app_context():
            path.write_bytes(_Message(letter, DEFAULT_SENDER).as_bytes())
    except UnicodeError:
        raise Refusal("Mail cannot carry the letters in this address.") from None


def _reply_in(error: OSError) -> tuple[int, str]:
    """The code is 0 unless the server spoke of this one message: other faults can be mended."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, reply = next(iter(error.recipients.values()))
    elif isinstance(error, smtplib.SMTPResponseException):
        code, reply = error.smtp_code, error.smtp_error  # type: ignore[assignment]
    else:
        return 0, error.strerror or str(error)
    own = isinstance(error, smtplib.SMTPRecipientsRefused | smtplib.SMTPDataError)
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return code if own else 0, f"{code} {text}".replace("\0", "")
