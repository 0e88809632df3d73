"""What each job does. A task's module loads when it first runs, so an idle worker stays small."""

from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from secondread.app.config import Config
from secondread.app.models import Job, Run
from secondread.app.workspace import Workspace

if TYPE_CHECKING:
    from flask import Flask

Task = Callable[[Session, Config, Job], None]


def send_mail(session: Session, config: Config, job: Job) -> None:
    from secondread.app.accounts.links import site_address
    from secondread.app.mail import delivery, letters
    from secondread.app.mail.settings import smtp_server

    compose = getattr(letters, job.task.removeprefix("send_"))
    letter = compose(session, site_address(session, config), **job.arguments)
    if letter is None:
        job.letter = None
        return
    server = smtp_server(session, config)
    job.letter = {"to": letter.to, "subject": letter.subject, "body": letter.redact(letter.body)}
    if server is None:
        job.letter["file"] = f"{job.created_at:%Y%m%d-%H%M%S}-{job.id}.eml"
    # The link must work once the letter arrives, and no lock may wait on a mail server.
    session.commit()
    if server:
        delivery.send(letter, server)
    else:
        delivery.write(letter, config.mail_folder / job.letter["file"])


def compute_statistic(session: Session, _config: Config, job: Job) -> None:
    from secondread.app.results import heavy_statistics

    heavy_statistics.compute_statistic(session, **job.arguments)


def decide_runs(session: Session, _config: Config, job: Job) -> None:
    from secondread.app.results.overview import stored_decisions

    stored_decisions.decide_runs(session, **job.arguments)


def decide_comparisons(session: Session, _config: Config, job: Job) -> None:
    from secondread.app.results.overview import watched_comparisons

    watched_comparisons.decide_comparisons(session, **job.arguments)


def announce(session: Session, _config: Config, job: Job) -> None:
    from secondread.app.results.overview import announcer

    announcer.announce(session, **job.arguments)


def deliver_webhook(session: Session, config: Config, job: Job) -> None:
    from secondread.app.notices import delivery

    delivery.deliver(session, config, job)


def break_down(session: Session, _config: Config, job: Job) -> None:
    from secondread.app.results.breakdown import stored_breakdowns

    stored_breakdowns.break_down(session, **job.arguments)


def purge_deleted(session: Session, config: Config, job: Job) -> None:
    from secondread.app.removal import deletion

    deletion.purge_deleted(session, config, [session.get_one(Run, job.arguments["run_id"])])


def answer_long_request(session: Session, config: Config, job: Job) -> None:
    from secondread.app.web.shared import replay

    workspace, app = _web_app(config)
    try:
        replay.answer_long_request(app, session, **job.arguments)
    finally:
        workspace.engine.dispose()


@lru_cache(maxsize=1)
def _web_app(config: Config) -> tuple[Workspace, "Flask"]:
    from secondread.app.web import create_app

    workspace = Workspace(config)
    return workspace, create_app(workspace)


def finish_round(session: Session, _config: Config, job: Job) -> None:
    from secondread.app.review import rounds

    rounds.finish_round(session, **job.arguments)


def clear_free_space(session: Session, _config: Config, _job: Job) -> None:
    from secondread.app.removal import remains

    remains.clear_free_space(session, however_long=remains.is_quiet(session))


TASKS: dict[str, Task] = {
    "answer_long_request": answer_long_request,
    "break_down": break_down,
    "announce": announce,
    "clear_free_space": clear_free_space,
    "compute_statistic": compute_statistic,
    "decide_comparisons": decide_comparisons,
    "decide_runs": decide_runs,
    "deliver_webhook": deliver_webhook,
    "finish_round": finish_round,
    "purge_deleted": purge_deleted,
    "send_assignment": send_mail,
    "send_confirmation": send_mail,
    "send_invitation": send_mail,
    "send_notices": send_mail,
    "send_reset": send_mail,
}


def preload() -> None:
    """RQ forks for every job, which would otherwise import all this each time."""
    from secondread.app.results.heavy_statistics import STATISTICS
    from secondread.app.web import BLUEPRINTS

    for name in [
        "secondread.app.mail.delivery",
        "secondread.app.notices.delivery",
        "secondread.app.results.breakdown.stored_breakdowns",
        "secondread.app.results.overview.announcer",
        *STATISTICS.values(),
        *(f"secondread.app.web.{name}" for name in BLUEPRINTS),
    ]:
        import_module(name.partition(":")[0])
