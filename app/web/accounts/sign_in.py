"""The ways in: a password, an invitation, a reset link or a sign-in link."""

from flask import (
    Blueprint,
    current_app,
    flash,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user, logout_user

from secondread.app.accounts import invitations, passwords
from secondread.app.accounts.links import Purpose, end_links, find_link
from secondread.app.accounts.lock import lock_accounts
from secondread.app.accounts.queries import authenticate
from secondread.app.accounts.sessions import end_session, open_session
from secondread.app.accounts.sign_in_settings import SignInSettings
from secondread.app.errors import Refusal
from secondread.app.mail.settings import smtp_server
from secondread.app.models import Account, AccountLink
from secondread.app.web.accounts import attempts
from secondread.app.web.shared.access import Access, SignedIn, allow
from secondread.app.web.shared.context import db, workspace
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import text_of
from secondread.app.web.shared.once import repeatable

bp = Blueprint("sign_in", __name__)


@bp.get("/login")
@allow(Access.ANYONE)
def form() -> ResponseReturnValue:
    return render_template("accounts/login.html", unclaimed=not invitations.has_owner(db()))


@bp.post("/login")
@allow(Access.ANYONE)
@repeatable
@attempts.guesses_here
@attempts.guesses_anywhere
def submit() -> ResponseReturnValue:
    ways_in().check_passwords()
    account = authenticate(db(), text_of("name"), request.form.get("password", ""))
    if account is None:
        return form_again("accounts/login.html", Refusal("That name or password is not right."))
    address = own_address(request.args.get("next", ""))
    if address == "/" and account.is_admin:
        address = current_app.config.get("ADMIN_START", address)
    return enter_as(account, address)


@bp.get("/login/link")
@allow(Access.ANYONE)
def link_form() -> ResponseReturnValue:
    """It takes a press, because chat programs open a link to show what it leads to."""
    link = find_link(db(), _token(), Purpose.SIGN_IN)
    return render_template("accounts/enter.html", account=db().get_one(Account, link.account_id))


@bp.post("/login/link")
@allow(Access.ANYONE)
def use_link() -> ResponseReturnValue:
    lock_accounts(db())
    link = find_link(db(), _token(), Purpose.SIGN_IN)
    end_links(db(), AccountLink.id == link.id)
    return enter_as(db().get_one(Account, link.account_id), "/")


@bp.post("/logout")
@allow(Access.SIGNED_IN)
def sign_out() -> ResponseReturnValue:
    end_session(db(), current_user.token)
    db().commit()
    logout_user()
    return redirect(url_for(".form"), 303)


@bp.get("/join")
@allow(Access.ANYONE)
def join_form() -> ResponseReturnValue:
    return render_template("accounts/join.html", link=invitations.joining_link(db(), _token()))


@bp.post("/join")
@allow(Access.ANYONE)
def join() -> ResponseReturnValue:
    link = invitations.joining_link(db(), _token())
    if link.purpose == Purpose.INVITATION:
        # With passwords off, the provider says who is who. An invitation is no way around it.
        ways_in().check_passwords()
    try:
        password = new_password() if ways_in().passwords else None
        account = invitations.join(db(), _token(), text_of("name"), text_of("email"), password)
    except Refusal as refusal:
        return form_again("accounts/join.html", refusal, link=link)
    return enter_as(account, "/")


@bp.get("/forgot")
@allow(Access.ANYONE)
def forgot_form() -> ResponseReturnValue:
    ways_in().check_passwords()
    sends_mail = smtp_server(db(), workspace().config) is not None
    return render_template("accounts/forgot.html", sends_mail=sends_mail)


@bp.post("/forgot")
@allow(Access.ANYONE)
@attempts.resets_here
@attempts.resets_anywhere
def forgot() -> ResponseReturnValue:
    ways_in().check_passwords()
    passwords.ask_for_reset(db(), text_of("name"))
    db().commit()
    flash("If there is such an account, a link to choose a new password is on its way.")
    return redirect(url_for(".forgot_form"), 303)


@bp.get("/reset")
@allow(Access.ANYONE)
def reset_form() -> ResponseReturnValue:
    ways_in().check_passwords()
    account = passwords.account_to_reset(db(), _token())
    return render_template("accounts/reset.html", account=account)


@bp.post("/reset")
@allow(Access.ANYONE)
def reset() -> ResponseReturnValue:
    ways_in().check_passwords()
    account = passwords.account_to_reset(db(), _token())
    try:
        passwords.reset_password(db(), _token(), new_password())
    except Refusal as refusal:
        return form_again("accounts/reset.html", refusal, account=account)
    flash("Your password is changed, and you are signed out everywhere else.")
    return enter_as(account, "/")


def ways_in() -> SignInSettings:
    settings: SignInSettings = current_app.extensions["ways_in"]
    return settings


def enter_as(account: Account, address: str) -> ResponseReturnValue:
    """Commit, and send the browser on with a new session in place of any that it had."""
    if current_user.is_authenticated:
        end_session(db(), current_user.token)
    token = open_session(db(), account)
    db().commit()
    session.permanent = True
    login_user(SignedIn(account, token))
    response = redirect(address, 303)
    attempts.remember_browser(response, account)
    return response


def new_password() -> str:
    password = request.form.get("password", "")
    if password != request.form.get("again", ""):
        raise Refusal("The two passwords are not the same.")
    return password


def _token() -> str:
    return request.args.get("token", "")


def own_address(address: str) -> str:
    """Browsers read // and /\\ as another site, and drop tabs and line breaks first."""
    is_path = address.startswith("/") and address[1:2] not in ("/", "\\")
    return address if is_path and address.isprintable() else "/"
