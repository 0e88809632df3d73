"""What was sent, what is stuck, and whether the worker lives."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from secondread.app import background
from secondread.app.background import IS_MAIL, IS_STUCK
from secondread.app.mail.settings import smtp_server
from secondread.app.models import Job, JobState
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, workspace
from secondread.app.web.shared.forms import page_of

bp = Blueprint("mail", __name__, url_prefix="/admin/mail")
MOST_STUCK_SHOWN = 100


@bp.get("")
@allow(Access.ADMIN)
def index() -> ResponseReturnValue:
    # The order of the index, so that a month of mail is never sorted.
    newest = select(Job).order_by(Job.run_after.desc())
    config = workspace().config
    stuck = db().scalars(newest.where(IS_STUCK).limit(MOST_STUCK_SHOWN)).all()
    return render_template(
        "mail/index.html",
        worker=background.worker_status(db()),
        server=smtp_server(db(), config),
        folder=config.mail_folder,
        uses_redis=bool(config.redis_url),
        stuck=stuck,
        sent=page_of(newest.where(IS_MAIL, Job.state == JobState.DONE, Job.letter.is_not(None))),
    )


@bp.post("/retry")
@allow(Access.ADMIN)
def retry() -> ResponseReturnValue:
    background.retry_stuck(db())
    db().commit()
    flash("The worker will try again now.")
    return redirect(url_for(".index"), 303)


@bp.post("/<int:job_id>/dismiss")
@allow(Access.ADMIN)
def dismiss(job_id: int) -> ResponseReturnValue:
    background.give_up_stuck(db(), job_id)
    db().commit()
    return redirect(url_for(".index"), 303)


@bp.app_template_global()
def mail_needs_attention() -> bool:
    """On a session of its own, because the page may be reporting that the request's has failed."""
    with workspace().session() as session:
        return background.needs_attention(session)
