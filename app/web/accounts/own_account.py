"""One's own account: its address, password, review emails, API tokens and sessions."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import logout_user

from secondread.app.accounts import tokens
from secondread.app.accounts.emails import (
    ask_for_change,
    confirm_change,
    email_to_confirm,
    pending_email,
)
from secondread.app.accounts.passwords import change_password
from secondread.app.accounts.queries import authenticate
from secondread.app.accounts.sessions import end_sessions
from secondread.app.errors import NotFound, Refusal
from secondread.app.mail.settings import smtp_server
from secondread.app.web.accounts import attempts
from secondread.app.web.accounts.sign_in import enter_as, new_password, ways_in
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, viewer, workspace
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import forget_typed, text_of

bp = Blueprint("account", __name__, url_prefix="/account")
PAGE = "accounts/account.html"


@bp.get("")
@allow(Access.SIGNED_IN)
def show() -> ResponseReturnValue:
    return render_template(PAGE, **_page())


@bp.post("/password")
@allow(Access.SIGNED_IN)
@attempts.own_guesses
def password() -> ResponseReturnValue:
    ways_in().check_passwords()
    try:
        _check_current_password()
        change_password(db(), viewer(), new_password())
    except Refusal as refusal:
        return form_again(PAGE, refusal, **_page())
    flash("Your password is changed, and you are signed out everywhere else.")
    return enter_as(viewer(), url_for(".show"))


@bp.post("/email")
@allow(Access.SIGNED_IN)
@attempts.own_guesses
@attempts.new_emails
def email() -> ResponseReturnValue:
    try:
        if _uses_password():
            _check_current_password()
        ask_for_change(db(), viewer(), text_of("email"))
    except Refusal as refusal:
        return form_again(PAGE, refusal, **_page())
    return _saved("Your address changes once you open the link that is sent to the new one.")


@bp.get("/email/confirm")
@allow(Access.SIGNED_IN)
def confirm_email_form() -> ResponseReturnValue:
    new = email_to_confirm(db(), viewer(), request.args.get("token", ""))
    return render_template("accounts/new_email.html", email=new)


@bp.post("/email/confirm")
@allow(Access.SIGNED_IN)
def confirm_email() -> ResponseReturnValue:
    confirm_change(db(), viewer(), request.args.get("token", ""))
    return _saved(f"Your address is now {viewer().email}.")


@bp.post("/emails")
@allow(Access.SIGNED_IN)
def emails() -> ResponseReturnValue:
    viewer().review_emails = text_of("review_emails") == "on"
    return _saved(f"Review emails are {'on' if viewer().review_emails else 'off'}.")


@bp.post("/notices")
@allow(Access.SIGNED_IN)
def notices() -> ResponseReturnValue:
    viewer().notice_emails = text_of("notice_emails") == "on"
    return _saved(f"Emails about decisions are {'on' if viewer().notice_emails else 'off'}.")


@bp.post("/tokens")
@allow(Access.SIGNED_IN)
def add_token() -> ResponseReturnValue:
    try:
        token = tokens.issue_token(db(), viewer(), text_of("name"))
    except Refusal as refusal:
        return form_again(PAGE, refusal, **_page())
    db().commit()
    forget_typed()
    # No redirect, which would carry the token in the cookie.
    return render_template(PAGE, issued=token, **_page())


@bp.post("/tokens/<int:token_id>/revoke")
@allow(Access.SIGNED_IN)
def revoke_token(token_id: int) -> ResponseReturnValue:
    if token_id not in [token.id for token in tokens.live_tokens(db(), viewer())]:
        raise NotFound("You have no such token.")
    tokens.revoke_tokens(db(), viewer(), only=token_id)
    return _saved("The token is revoked.")


@bp.post("/sign-out-everywhere")
@allow(Access.SIGNED_IN)
def sign_out_everywhere() -> ResponseReturnValue:
    end_sessions(db(), viewer())
    db().commit()
    logout_user()
    flash("You are signed out everywhere.")
    return redirect(url_for("sign_in.form"), 303)


def _uses_password() -> bool:
    return ways_in().passwords and viewer().password_hash is not None


def _check_current_password() -> None:
    if not authenticate(db(), viewer().name, request.form.get("current", "")):
        raise Refusal("The current password is not right.")


def _page() -> dict[str, object]:
    return {
        "tokens": tokens.live_tokens(db(), viewer()),
        "uses_password": _uses_password(),
        "pending_email": pending_email(db(), viewer()),
        "sends_mail": smtp_server(db(), workspace().config) is not None,
    }


def _saved(message: str) -> ResponseReturnValue:
    db().commit()
    flash(message)
    return redirect(url_for(".show"), 303)
