"""Which SMTP server takes the mail, if any."""

from dataclasses import dataclass, field
from email.utils import parseaddr

from sqlalchemy.orm import Session

from secondread.app.config import Config
from secondread.app.errors import Refusal
from secondread.app.models.workspace_settings import read_setting

PORTS = {"starttls": 587, "tls": 465, "none": 25}
LOOPBACK = ("localhost", "127.0.0.1", "::1")
DEFAULT_SENDER = "Secondread <secondread@localhost>"


@dataclass(frozen=True)
class Smtp:
    host: str
    port: int
    security: str
    sender: str
    username: str | None
    password: str | None = field(repr=False)


def smtp_server(session: Session, config: Config) -> Smtp | None:
    """The configured server, or None if mail goes to the workspace's folder, as a demo's does."""
    if "SMTP_HOST" not in config.mail or read_setting(session, "demo"):
        return None
    given = config.mail
    host = given["SMTP_HOST"].strip()
    port = given.get("SMTP_PORT", "").strip()
    if host not in LOOPBACK and any(mark in host for mark in ":/@ "):
        raise Refusal(
            "SECONDREAD_SMTP_HOST: give only the host's name, such as smtp.example.org. "
            "The port goes in SECONDREAD_SMTP_PORT."
        )
    if port and not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 2**16):
        raise Refusal(f"SECONDREAD_SMTP_PORT: '{port}' is not a port number.")
    security = given.get("SMTP_SECURITY", _usual_security(host, port)).strip().lower()
    if security not in PORTS:
        raise Refusal(f"SECONDREAD_SMTP_SECURITY: '{security}' is not starttls, tls or none.")
    username = given.get("SMTP_USERNAME")
    password = given.get("SMTP_PASSWORD")
    if bool(username) != bool(password):
        raise Refusal("SECONDREAD_SMTP_USERNAME and SECONDREAD_SMTP_PASSWORD: set both or neither.")
    sender = given.get("MAIL_FROM", DEFAULT_SENDER if host in LOOPBACK else "").strip()
    address = parseaddr(sender)[1]
    if not (sender.isprintable() and address.isascii() and "@" in address):
        raise Refusal(
            "SECONDREAD_MAIL_FROM: set it to the address that mail comes from, "
            "such as 'Secondread <reviews@example.org>'."
        )
    return Smtp(
        host=host,
        port=int(port or PORTS[security]),
        security=security,
        sender=sender,
        username=username,
        password=password,
    )


def _usual_security(host: str, port: str) -> str:
    if port == str(PORTS["tls"]):
        return "tls"
    return "none" if host in LOOPBACK else "starttls"
