"""The workspace's accounts and invitations."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from secondread.app.accounts import authority, invitations
from secondread.app.accounts.links import Purpose, link_path, site_address
from secondread.app.accounts.queries import all_accounts
from secondread.app.errors import Refusal
from secondread.app.labels.stranded_samples import stranded_samples
from secondread.app.mail.settings import smtp_server
from secondread.app.models import Role
from secondread.app.review.deactivation import deactivate_account
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import account_at, db, viewer, workspace
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import forget_typed, text_of, whole_number

bp = Blueprint("people", __name__, url_prefix="/admin/people")
PAGE = "accounts/people.html"


@bp.get("")
@allow(Access.ADMIN)
def index() -> ResponseReturnValue:
    return render_template(PAGE, **_page())


@bp.post("/invitations")
@allow(Access.ADMIN)
def invite() -> ResponseReturnValue:
    try:
        token = invitations.invite(db(), text_of("email"), _role(), viewer())
    except Refusal as refusal:
        return form_again(PAGE, refusal, **_page())
    db().commit()
    link = site_address(db(), workspace().config) + link_path(Purpose.INVITATION, token)
    email = text_of("email")
    forget_typed()
    # No redirect, which would carry the link in the cookie.
    return render_template(PAGE, link=link, email=email, **_page())


@bp.post("/invitations/<int:link_id>/revoke")
@allow(Access.ADMIN)
def revoke(link_id: int) -> ResponseReturnValue:
    invitations.revoke_invitation(db(), link_id, viewer())
    return _saved("The invitation is revoked.")


@bp.post("/<int:account_id>/role")
@allow(Access.ADMIN)
def change_role(account_id: int) -> ResponseReturnValue:
    account = account_at(account_id)
    authority.change_role(db(), account, _role(), viewer())
    return _saved(f"{account.name}'s role is now {account.role.capitalize()}.")


@bp.post("/<int:account_id>/deactivate")
@allow(Access.ADMIN)
def deactivate(account_id: int) -> ResponseReturnValue:
    account = account_at(account_id)
    deactivate_account(db(), account, viewer())
    return _saved(f"{account.name} is deactivated. Their labels stay.", deactivated=account.id)


@bp.post("/<int:account_id>/reactivate")
@allow(Access.ADMIN)
def reactivate(account_id: int) -> ResponseReturnValue:
    account = account_at(account_id)
    authority.reactivate(db(), account, viewer())
    return _saved(f"{account.name} can sign in again.")


def _role() -> Role:
    try:
        return Role(text_of("role"))
    except ValueError:
        raise Refusal("Role: choose Owner, Admin or Member.") from None


def _page() -> dict[str, object]:
    leaver = whole_number("deactivated")
    roles = [Role.MEMBER, Role.ADMIN, *([Role.OWNER] if viewer().role == Role.OWNER else [])]
    return {
        "accounts": all_accounts(db()),
        "stranded": stranded_samples(db(), account_at(leaver)) if leaver else {},
        "invitations": invitations.open_invitations(db()),
        "roles": {role.value: role.capitalize() for role in roles},
        "sends_mail": smtp_server(db(), workspace().config) is not None,
    }


def _saved(message: str, deactivated: int | None = None) -> ResponseReturnValue:
    db().commit()
    flash(message)
    # They may just have given up their own right to this page.
    return redirect(url_for(".index", deactivated=deactivated) if viewer().is_admin else "/", 303)
