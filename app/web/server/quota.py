import re

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from secondread.app.errors import Refusal
from secondread.app.runs import quota
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, viewer
from secondread.app.web.shared.errors import form_again

bp = Blueprint("quota", __name__)

WHOLE_NUMBER = re.compile(r"[0-9]{1,15}|[0-9]{1,3}([, ][0-9]{3}){1,4}")


@bp.get("/admin/quota")
@allow(Access.OWNER)
def form() -> ResponseReturnValue:
    return render_template("accounts/quota.html", **_usage())


@bp.post("/admin/quota")
@allow(Access.OWNER)
def save() -> ResponseReturnValue:
    typed = request.form.get("quota", "").strip()
    try:
        if typed and not WHOLE_NUMBER.fullmatch(typed):
            raise Refusal("The quota must be a whole number, such as 50000, or empty for no limit.")
        quota.set_monthly_quota(db(), viewer(), int(re.sub(r"\D", "", typed)) if typed else None)
    except Refusal as refusal:
        return form_again("accounts/quota.html", refusal, **_usage())
    db().commit()
    flash("The quota is saved." if typed else "There is now no quota.")
    return redirect(url_for(".form"), 303)


def _usage() -> dict[str, object]:
    return {
        "quota": quota.monthly_quota(db()),
        "used": quota.used_this_month(db()),
        "renewal": quota.next_month_start().date(),
    }
