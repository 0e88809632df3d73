"""Taking a person's name and address off their account. What they labelled stays."""

import re
from pathlib import Path
from secrets import token_hex

from sqlalchemy import delete, or_, select, update
from sqlalchemy.orm import Session

from secondread.app.accounts.identities import unlink
from secondread.app.background import IS_MAIL
from secondread.app.config import Config
from secondread.app.errors import Conflict
from secondread.app.models import (
    ERASED,
    Account,
    AccountLink,
    ApiToken,
    Event,
    Job,
    Queue,
    Reviewer,
)
from secondread.app.models.accounts import NOWHERE
from secondread.app.names import folded
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.settings import QueueSettings
from secondread.app.removal.file_search import backup_holds
from secondread.app.removal.history import note_removal
from secondread.app.removal.label_texts import forget_figures
from secondread.app.removal.remains import backups_in, clear_free_space, drop_stored_replies
from secondread.app.removal.wanted_text import WantedText
from secondread.app.review.deactivation import deactivate_account

EFFECTS = [
    "The account is deactivated for good, and its name, email address and password go.",
    "Its labels, resolutions and lines of history stay, under a name that is only a number.",
    "Its invitations and the mail to it go.",
    "A name that someone typed into a note or a case stays until that text is erased.",
]


def anonymise(session: Session, config: Config, account: Account, by: Account | None) -> list[Path]:
    """Commits, and returns the backups that still hold the account."""
    if by and by.id == account.id:
        raise Conflict("You cannot anonymise your own account. Another admin can.")
    if account.is_anonymised:
        raise Conflict("That account is anonymous already.")
    deactivate_account(session, account, by)
    email = account.email
    address = WantedText(email)
    known_as = {account.folded_name, email}
    name = f"Former member {account.id}-{token_hex(2)}"
    for queue in session.scalars(select(Queue).order_by(Queue.id)).all():
        _rename_in(session, queue, account, known_as, name)
    account.name = name
    account.folded_name = folded(name)
    account.email = f"{account.id}{NOWHERE}"
    account.password_hash = None
    theirs = or_(AccountLink.account_id == account.id, AccountLink.email == email)
    session.execute(delete(AccountLink).where(theirs))
    unlink(session, account)
    session.execute(update(ApiToken).filter_by(account_id=account.id).values(name=ERASED))
    files = _drop_mail(session, known_as)
    drop_stored_replies(session)
    note_removal(session, by, f"Anonymised the account that is now “{name}”.")
    session.commit()
    for file in files:
        (config.mail_folder / file).unlink(missing_ok=True)
    clear_free_space(session, however_long=True)
    return [path for path in backups_in(config) if backup_holds(path, address)]


def _rename_in(
    session: Session, queue: Queue, account: Account, known_as: set[str], name: str
) -> None:
    lock_queue(session, queue.id)
    forget_figures(session, queue)
    settings = QueueSettings.model_validate_json(queue.settings)
    routing = settings.coverage.routing
    if routing and known_as.intersection(map(folded, routing.adjudicator_users)):
        named = routing.adjudicator_users
        routing.adjudicator_users = [name if folded(one) in known_as else one for one in named]
        queue.settings = settings.model_dump_json()
    own = select(Reviewer).filter_by(queue_id=queue.id, account_id=account.id)
    if reviewer := session.scalar(own):
        for event in session.scalars(select(Event).filter_by(queue_id=queue.id)):
            if event.detail.get("name") == reviewer.name:
                event.detail = event.detail | {"name": name}
        reviewer.name = name


def _drop_mail(session: Session, known_as: set[str]) -> list[str]:
    """Delete the jobs of the mail that is to the person or names them. Returns their files."""
    mention = re.compile("|".join(rf"(?<!\w){re.escape(one)}(?!\w)" for one in known_as))
    files = []
    for job in session.scalars(select(Job).where(IS_MAIL)).all():
        letter = job.letter or {}
        if mention.search(folded(" ".join(map(str, [*letter.values(), *job.arguments.values()])))):
            files += [letter["file"]] if "file" in letter else []
            session.delete(job)
    return files
