from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user, logout_user

from app.accounts.people import authenticate
from app.accounts.sessions import end_session, open_session
from app.errors import Refusal
from app.models import Account
from app.web.access import Access, SignedIn, allow
from app.web.context import db
from app.web.errors import form_again

bp = Blueprint("sign_in", __name__)


@bp.get("/login")
@allow(Access.ANYONE)
def form() -> ResponseReturnValue:
    return render_template("accounts/login.html")


@bp.post("/login")
@allow(Access.ANYONE)
def submit() -> ResponseReturnValue:
    account = authenticate(db(), request.form.get("name", ""), request.form.get("password", ""))
    if account is None:
        return form_again("accounts/login.html", Refusal("That name or password is not right."))
    start_session(account)
    return redirect(_own_address(request.args.get("next", "")), 303)


@bp.post("/logout")
@allow(Access.SIGNED_IN)
def sign_out() -> ResponseReturnValue:
    end_session(db(), current_user.token)
    db().commit()
    logout_user()
    return redirect(url_for(".form"), 303)


def start_session(account: Account) -> None:
    session.permanent = True
    login_user(SignedIn(account, open_session(db(), account)))
    db().commit()


def _own_address(address: str) -> str:
    """Browsers read // and /\\ as another site, and drop tabs and line breaks first."""
    is_path = address.startswith("/") and address[1:2] not in ("/", "\\")
    return address if is_path and address.isprintable() else "/"
