"""The exchange with an OpenID Connect provider. It is imported only where one is set."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Flask, current_app, request, session
from joserfc.errors import JoseError
from requests import RequestException

from secondread.app.accounts.identities import Claims
from secondread.app.accounts.sign_in_settings import Provider
from secondread.app.accounts.submissions import Submission
from secondread.app.errors import Forbidden, Refusal
from secondread.app.web.shared.context import workspace

# For each request to the provider, during which a thread of the server waits.
TIMEOUT_SECONDS = 5
STALE = "This sign-in was used already, has expired or began in another browser. Start again."


class ProviderDown(Refusal):
    http_status = 503


def install(app: Flask, provider: Provider) -> None:
    """Nothing is fetched yet, so the server starts while the provider is down."""
    app.extensions["provider"] = OAuth(app).register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )


def begin(callback: str) -> str:
    """The provider's page to send the browser to. The session keeps what must come back."""
    with _talking() as client:
        return str(client.authorize_redirect(callback).location)


def finish(provider: Provider) -> Claims:
    """Whom the provider vouches for, in the request with which it sent the browser back."""
    if request.args.get("error") == "access_denied":
        raise Forbidden("The provider did not let you in, or you cancelled there.")
    state = request.args.get("state", "")
    # The state is in the cookie, of which a copy would still hold it.
    use = Submission(workspace().engine, sha256(f"provider state {state}".encode()).digest())
    with _talking() as client:
        if not client.framework.get_state_data(session, state) or use.is_claimed():
            raise Forbidden(STALE)
        token = client.authorize_access_token(claims_options=_expected(provider))
        if "id_token" not in token:
            raise Forbidden("The provider sent no ID token, so it is not OpenID Connect.")
        signed = about = token["userinfo"]
        has_more = "userinfo_endpoint" in client.server_metadata
        if has_more and not (signed.get("email") and _is_verified(signed)):
            # Some providers tell the email only there.
            fetched = client.userinfo(token=token)
            if fetched.get("email") and fetched.get("sub") == signed["sub"]:
                about = fetched
    if not use.claim():
        raise Forbidden(STALE)
    email = about.get("email")
    return Claims(signed["iss"], str(signed["sub"]), email and str(email), _is_verified(about))


def _expected(provider: Provider) -> dict[str, Any]:
    """Left alone, Authlib takes the issuer from the provider's own word, and any audience."""
    issuer = provider.issuer.rstrip("/")
    return {
        "iss": {"essential": True, "values": [issuer, f"{issuer}/"]},
        "aud": {"essential": True, "values": [provider.client_id]},
    }


def _is_verified(about: Mapping[str, Any]) -> bool:
    # Some providers write it as text, and Microsoft's has a claim of its own.
    return str(about.get("email_verified", about.get("xms_edov"))).lower() == "true"


@contextmanager
def _talking() -> Iterator[Any]:
    try:
        yield current_app.extensions["provider"]
    except RequestException as error:
        current_app.logger.error("The sign-in provider gave no answer: %s", error)
        raise ProviderDown(
            "The sign-in provider is not answering. Try again later, or ask whoever runs this "
            "server for a sign-in link."
        ) from error
    except (AuthlibBaseError, JoseError, ValueError) as error:
        current_app.logger.error("Single sign-on failed: %.300r", str(error))
        raise Forbidden(
            "Single sign-on did not work. Start again. If it fails again, the server's log has "
            "the cause."
        ) from error
