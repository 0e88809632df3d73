"""Bringing in a Potato project: its items become a data set, and its task an annotation queue."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.orm import Session

from secondread.app.accounts.queries import active_accounts, lookup_account
from secondread.app.errors import Refusal
from secondread.app.files.potato import PotatoConfig, read_items
from secondread.app.files.records import RunRecord
from secondread.app.files.settings import parse_settings, read_settings_text, validate
from secondread.app.models import Account, Project, Queue, Source
from secondread.app.names import MAX_NAME_LENGTH
from secondread.app.queues import potato_settings
from secondread.app.queues.coverage import PerItem
from secondread.app.queues.create import open_queue
from secondread.app.queues.draft import draft_queue
from secondread.app.queues.new_settings import reviewers_needed
from secondread.app.queues.reviewers import name_reviewers
from secondread.app.queues.spec import QueueSpec
from secondread.app.runs.store import discard_run, store_run
from secondread.app.wording import counted, examples

_HOW_TO_NAME = (
    "Name the reviewers with --reviewers alice,bob. "
    "To add an account: secondread user add NAME --email ADDRESS"
)


@dataclass(frozen=True)
class Imported:
    queue: Queue
    notices: list[str]
    unused: list[str]


def import_project(
    session: Session,
    project: Project,
    file: Path,
    *,
    by: Account,
    reviewers: Sequence[str] = (),
    run: str | None = None,
) -> Imported:
    """Store both the data set and the queue, or neither, and commit."""
    config = parse_settings(PotatoConfig, read_settings_text(file), str(file))
    name = " ".join((config.annotation_task_name or file.stem).split())[:MAX_NAME_LENGTH]
    notices: list[str] = []
    settings = {
        "kind": "annotation",
        "name": name,
        "run": run or re.sub(r"[/\\]", "-", name),
        "rubric": config.annotation_instructions,
        "questions": potato_settings.questions_of(config, str(file), notices),
        **potato_settings.coverage_of(config, notices),
    }
    spec = validate(QueueSpec, settings, str(file))
    _staff(session, project, spec, config, reviewers, notices)

    overlap = spec.num_annotators_per_item.overlap_sample
    items = read_items(config, file.parent, overlap.stratify_by if overlap else None)
    stored = store_run(session, project, spec.run, RunRecord(items), source=file.name, by=by)
    try:
        draft = draft_queue(session, project, spec.model_copy(update={"run": stored.name}))
        queue = open_queue(session, draft, by)
    except Refusal:
        session.rollback()
        discard_run(session, stored)
        raise
    return Imported(queue, notices + draft.notices, list(config.unused()))


def _staff(
    session: Session,
    project: Project,
    spec: QueueSpec,
    config: PotatoConfig,
    reviewers: Sequence[str],
    notices: list[str],
) -> None:
    """Settle who reviews and adjudicates, before a large data set is read in vain."""
    if routing := spec.routing:
        named = _accounts(session, routing.adjudicator_users, "adjudicate", notices)
        routing.adjudicator_users = named
    spec.reviewers = list(reviewers) or _named_reviewers(session, spec, config, notices)
    count = len(spec.reviewers)
    if count and potato_settings.is_unlimited(config):
        notices.append("The labels on a case have no limit, so every reviewer labels every case.")
        spec.num_annotators_per_item = validate(PerItem, {"default": count}, "The count of labels")
    needed = reviewers_needed(spec, project)
    if count < needed:
        found = f"it has {count}: {examples(spec.reviewers)}" if count else "it names no account"
        raise Refusal(
            f"This project needs at least {counted(needed, 'reviewer')}, and {found}.",
            [_HOW_TO_NAME],
        )
    name_reviewers(session, spec, Source.MEMBERS)


def _named_reviewers(
    session: Session, spec: QueueSpec, config: PotatoConfig, notices: list[str]
) -> list[str]:
    users = config.user_config
    names = [*((users and users.users) or []), *spec.user_roles, *spec.per_annotator_quota.by_user]
    reviewers = _accounts(session, names, "review", notices)
    if users and users.allow_all_users:
        judges = spec.routing.adjudicator_users if spec.routing else []
        members = [one.name for one in active_accounts(session) if not one.is_admin]
        reviewers += [name for name in members if name not in (*reviewers, *judges)]
        notices.append("allow_all_users is on, so the workspace's present Members all review.")
    return reviewers


def _accounts(session: Session, names: Sequence[str], task: str, notices: list[str]) -> list[str]:
    """The names of the active accounts among these."""
    found = {name: lookup_account(session, name) for name in names}
    if absent := [name for name, account in found.items() if not (account and account.active)]:
        notices.append(f"There is no active account for {examples(absent)}, who will not {task}.")
    return list(dict.fromkeys(one.name for one in found.values() if one and one.active))
