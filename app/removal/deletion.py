"""Deleting a run or a project.

One commit takes it out of sight whole, and asks the worker to purge it. Its samples, verdicts and
scores stay, without content, so that importing the same answers again meets the same evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from secrets import token_hex

from sqlalchemy import ColumnElement, delete, func, or_, select, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.background import enqueue
from secondread.app.config import Config
from secondread.app.errors import Conflict, NotFound
from secondread.app.models import (
    ERASED,
    Account,
    Base,
    Event,
    Item,
    Label,
    Project,
    Queue,
    QueueStatus,
    Resolution,
    Run,
    RunState,
    Upload,
)
from secondread.app.models.bulk import in_chunks
from secondread.app.projects import DEFAULT_PROJECT, add_project, all_projects, name_digest
from secondread.app.queues.lock import lock_queue
from secondread.app.removal.history import note_removal
from secondread.app.removal.kept_metadata import for_deleted_cases
from secondread.app.removal.label_texts import erase_what_was_written, forget_figures
from secondread.app.removal.remains import (
    backups_in,
    clear_free_space,
    drop_stored_passes,
    drop_stored_replies,
    is_quiet,
)
from secondread.app.removal.tables import TABLES, OnDelete
from secondread.app.results.overview.news import forget_decisions
from secondread.app.review.queue_changes import close, void
from secondread.app.runs.purge import BATCH, purge_cases
from secondread.app.runs.queries import runs_of
from secondread.app.uploads import discard_upload, erase_upload
from secondread.app.wording import counted, examples

TASK = "purge_deleted"
# Up to here a page purges the cases itself, in about a second.
PURGED_AT_ONCE = 5_000
WHAT_STAYS = (
    "Samples and their verdicts stay out of sight, with case ids and scores but no content. "
    "They still count if the same answers are imported again, and for their judge."
)


@dataclass(frozen=True)
class Deletion:
    """What would go. Nothing is changed until `carry_out`."""

    subject: Run | Project
    # As it was called.
    title: str
    runs: Sequence[Run]
    goes: list[str]
    backups: list[Path]

    @property
    def is_small(self) -> bool:
        return sum(run.case_count for run in self.runs) <= PURGED_AT_ONCE


def plan_deletion(session: Session, config: Config, subject: Run | Project) -> Deletion:
    runs = _runs_in(session, subject)
    queues = [one for one in _queues_on(session, runs) if one.status != QueueStatus.OPENING]
    goes = [counted(sum(run.case_count for run in runs), "case") + ", with all that they hold"]
    title = f"the run “{subject.name}”"
    if isinstance(subject, Project):
        title = f"the project “{subject.name}”"
        names = f": {examples([run.name for run in runs])}" if runs else ""
        goes = [counted(len(runs), "run") + names, *goes, "The project's policies and settings"]
    for queue in queues:
        labels = counted(queue.label_count, "label")
        still_open = " It is still open." if queue.is_open else ""
        goes.append(f"Queue {queue.id}, “{queue.name}”, with {labels}.{still_open}")
    kept = select(func.count()).where(Upload.queue_id.in_(queue.id for queue in queues))
    if files := session.scalar(kept):
        goes.append(counted(files, "uploaded sheet"))
    stored = min(one.created_at for one in [subject, *runs]).replace(tzinfo=UTC).timestamp()
    backups = [path for path in backups_in(config) if path.stat().st_mtime >= stored]
    return Deletion(subject, title, runs, [line.rstrip(".") for line in goes], backups)


def carry_out(session: Session, deletion: Deletion, by: Account | None) -> None:
    """Take it all out of sight in one commit. `purge_deleted` follows, here or in the worker."""
    subject = deletion.subject
    model = type(subject)
    undeleted = update(model).where(model.id == subject.id, model.deleted_at.is_(None))
    if session.scalar(undeleted.values(deleted_at=clock.now()).returning(model.id)) is None:
        raise NotFound("That has been deleted already.")
    runs = _runs_in(session, subject)
    for queue in _queues_on(session, runs):
        _hide_queue(session, queue, by)
    digests = examples([f"{run.name} {(run.digest or 'unfinished')[:12]}" for run in runs], 100)
    cases = counted(sum(run.case_count for run in runs), "case")
    note_removal(session, by, f"Deleted {deletion.title}, with {cases}. Digests: {digests or '–'}.")
    for run in runs:
        run.deleted_at = clock.now()
        run.name = f"(deleted {run.uid[:8]})"
        run.source = ""
        run.config = None
        enqueue(session, TASK, run_id=run.id)
    if isinstance(subject, Project):
        _hide_project(session, subject)
    drop_stored_replies(session)
    session.commit()


def purge_deleted(
    session: Session, config: Config, runs: Sequence[Run], *, in_a_hurry: bool = False
) -> bool:
    """Remove deleted runs' content. It commits in batches, and may run twice or be killed.

    False if the database's free space is left for the worker to clear.
    """
    for run in runs:
        if run.purged:
            continue
        (config.journal_folder / run.uid).unlink(missing_ok=True)
        # Earlier tries at importing it may still wait in a preview.
        tried = select(Upload.id).where(
            Upload.queue_id.is_(None), Upload.created_at <= run.created_at
        )
        for upload_id in session.scalars(tried).all():
            discard_upload(session, upload_id)
        for queue in session.scalars(select(Queue).where(_is_on([run]))).all():
            _purge_queue(session, queue)
        outline = for_deleted_cases(session, run) if _is_evidence(session, run) else None
        if outline is None:
            # Without its scores it can check no judge. It still says when its judge was first used.
            run.status = RunState.CANCELLED
        session.commit()
        purge_cases(session, run, outline)
        for column in ("run_id", "baseline_id"):
            _delete_rows(session, column, run.id)
        forget_decisions(session, run)
        session.commit()
    if all(run.purged for run in runs):
        return True
    drop_stored_passes(session)
    for run in runs:
        run.purged = True
    return clear_free_space(session, however_long=not in_a_hurry and is_quiet(session))


def _runs_in(session: Session, subject: Run | Project) -> Sequence[Run]:
    runs = [subject] if isinstance(subject, Run) else session.scalars(runs_of(subject)).all()
    for run in runs:
        session.refresh(run)
        if run.state == RunState.RUNNING:
            raise Conflict(f"Run '{run.name}' is still running. Stop it first.")
    return runs


def _is_on(runs: Sequence[Run]) -> ColumnElement[bool]:
    ids = [run.id for run in runs]
    return or_(Queue.run_id.in_(ids), Queue.baseline_id.in_(ids))


def _queues_on(session: Session, runs: Sequence[Run]) -> Sequence[Queue]:
    wanted = select(Queue).where(_is_on(runs), ~Queue.deleted).order_by(Queue.id)
    return session.scalars(wanted.execution_options(populate_existing=True)).all()


def _is_evidence(session: Session, run: Run) -> bool:
    """Whether any queue is on these answers, so that a decision may read the run's scores."""
    alike = session.scalars(select(Run).where(Run.digest == run.digest)).all()
    return session.scalar(select(Queue.id).where(_is_on(alike)).limit(1)) is not None


def _hide_queue(session: Session, queue: Queue, by: Account | None) -> None:
    lock_queue(session, queue.id)
    if queue.is_open:
        end = close if queue.shown_at else void
        end(session, queue, by)
    queue.deleted = True
    queue.name = f"Deleted queue {queue.id}"
    forget_figures(session, queue)


def _hide_project(session: Session, project: Project) -> None:
    project.former_name = name_digest(project.name)
    project.name = f"(deleted {token_hex(4)})"
    project.reasons = None
    project.last_import = None
    _delete_rows(session, "project_id", project.id)
    if not all_projects(session):
        add_project(session, DEFAULT_PROJECT)


def _purge_queue(session: Session, queue: Queue) -> None:
    labelled = session.scalars(select(Label.item_id).filter_by(queue_id=queue.id).distinct()).all()
    resolved = select(Resolution.item_id).join(Item).where(Item.queue_id == queue.id)
    for item_ids in in_chunks(sorted({*labelled, *session.scalars(resolved)}), BATCH):
        erase_what_was_written(session, queue, item_ids)
        session.commit()
    for upload in session.scalars(select(Upload).filter_by(queue_id=queue.id)).all():
        erase_upload(session, upload)
        upload.filename = ERASED
        session.commit()
    session.execute(update(Event).filter_by(queue_id=queue.id).values(detail={}))
    _delete_rows(session, "queue_id", queue.id)
    session.commit()


def _delete_rows(session: Session, column: str, owner: int) -> None:
    for name, told in TABLES.items():
        table = Base.metadata.tables[name]
        if told.on_delete == OnDelete.GO and column in table.c:
            session.execute(delete(table).where(table.c[column] == owner))
