"""Signing in through the team's provider.

It starts with a link, because the content security policy lets no form lead to another site. The
provider sends the browser back by GET, which a SameSite=Lax cookie goes along with.
"""

from flask import Blueprint, Flask, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from secondread.app.accounts.identities import admit
from secondread.app.accounts.links import site_address
from secondread.app.accounts.sign_in_settings import Provider, SignInSettings
from secondread.app.errors import NotFound, Refusal
from secondread.app.web.accounts.sign_in import enter_as, own_address, ways_in
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, workspace
from secondread.app.web.shared.errors import form_again

bp = Blueprint("single_sign_on", __name__, url_prefix="/login/sso")
# It is kept in the session's cookie, which a browser drops if it is over 4 kB.
LONGEST_NEXT = 1000


def install(app: Flask, settings: SignInSettings) -> None:
    app.extensions["ways_in"] = settings
    app.jinja_env.globals["ways_in"] = settings
    if settings.provider:
        from secondread.app.web.accounts import openid

        openid.install(app, settings.provider)


def _provider() -> Provider:
    if provider := ways_in().provider:
        return provider
    raise NotFound("Single sign-on is not set up here.")


@bp.get("")
@allow(Access.ANYONE)
def start() -> ResponseReturnValue:
    _provider()
    from secondread.app.web.accounts import openid

    wanted = own_address(request.args.get("next", ""))
    session["after_sign_in"] = wanted if len(wanted.encode()) <= LONGEST_NEXT else "/"
    site = site_address(db(), workspace().config)
    # A slow provider must not keep a connection to the database from others.
    db().rollback()
    try:
        return redirect(openid.begin(site + url_for(".callback").removeprefix(request.script_root)))
    except Refusal as refusal:
        return form_again("accounts/login.html", refusal)


@bp.get("/callback")
@allow(Access.ANYONE)
def callback() -> ResponseReturnValue:
    provider = _provider()
    from secondread.app.web.accounts import openid

    try:
        account = admit(db(), openid.finish(provider))
    except Refusal as refusal:
        return form_again("accounts/login.html", refusal)
    return enter_as(account, session.pop("after_sign_in", "/"))
