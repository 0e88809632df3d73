"""The ways of signing in that the server's settings allow."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from secondread.app.config import Config
from secondread.app.errors import Forbidden, Refusal

_OF_PROVIDER = ("OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)


@dataclass(frozen=True)
class SignInSettings:
    provider: Provider | None
    passwords: bool

    def check_passwords(self) -> None:
        if not self.passwords:
            raise Forbidden("Passwords are turned off here. Use single sign-on.")


def sign_in_settings(config: Config) -> SignInSettings:
    passwords = config.sign_in.get("PASSWORDS", "on").strip().lower()
    if passwords not in ("on", "off"):
        raise Refusal("SECONDREAD_PASSWORDS: give on or off.")
    provider = _provider(config)
    if passwords == "off" and provider is None:
        raise Refusal("With SECONDREAD_PASSWORDS=off, nobody could sign in: set a provider too.")
    return SignInSettings(provider, passwords == "on")


def _provider(config: Config) -> Provider | None:
    given = {name: config.sign_in.get(name, "").strip() for name in _OF_PROVIDER}
    if not any(given.values()):
        return None
    if missing := [f"SECONDREAD_{name}" for name, value in given.items() if not value]:
        raise Refusal(f"Single sign-on also needs {' and '.join(missing)}.")
    issuer = given["OIDC_ISSUER"].removesuffix("/.well-known/openid-configuration")
    if not _is_private_in_transit(issuer):
        raise Refusal("SECONDREAD_OIDC_ISSUER must be an https:// address.")
    return Provider(issuer, given["OIDC_CLIENT_ID"], given["OIDC_CLIENT_SECRET"])


def _is_private_in_transit(issuer: str) -> bool:
    try:
        address = urlsplit(issuer)
    except ValueError:
        return False
    if address.scheme == "http":
        return address.hostname in _LOOPBACK
    return address.scheme == "https" and bool(address.hostname)
