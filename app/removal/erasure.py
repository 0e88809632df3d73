"""Erasing a text from the whole workspace. Verdicts, hashes and groups stay, as decisions do."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex

from sqlalchemy import ColumnElement, and_, or_, select, update
from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.config import Config
from secondread.app.errors import Outage
from secondread.app.labels import leases
from secondread.app.labels.items import reread_items
from secondread.app.models import (
    Account,
    Base,
    Case,
    Item,
    Label,
    LongRequest,
    Queue,
    Run,
    Upload,
)
from secondread.app.models.bulk import in_chunks
from secondread.app.models.workspace_settings import read_setting
from secondread.app.queues.group_picks import segment_of
from secondread.app.queues.lock import lock_queue
from secondread.app.removal.file_search import backup_holds, file_holds, stream_holds
from secondread.app.removal.history import note_removal
from secondread.app.removal.kept_metadata import for_erased_cases
from secondread.app.removal.label_texts import erase_what_was_written, forget_figures
from secondread.app.removal.remains import (
    backups_in,
    clear_free_space,
    drop_stored_passes,
    drop_stored_replies,
)
from secondread.app.removal.row_changes import RowChange, keys_holding, row_changes
from secondread.app.removal.tables import TABLES
from secondread.app.removal.wanted_text import WantedText
from secondread.app.runs.identity import digest_of
from secondread.app.runs.images import free_images
from secondread.app.runs.purge import empty_cases
from secondread.app.runs.segments import members
from secondread.app.runs.stand_ins import stand_in
from secondread.app.runs.suite import Suite
from secondread.app.uploads import erase_upload, open_upload
from secondread.app.wording import counted, examples

CASES_NAMED = 5


@dataclass(frozen=True)
class Erasure:
    """Where a text is. Nothing is changed until `erase`."""

    wanted: WantedText
    # The positions of the cases that hold it.
    cases: dict[Run, list[int]]
    rows: list[RowChange]
    uploads: list[Upload]
    # The worker's stored replies, and searches that wait for it. They go whatever they hold.
    replies: list[Upload]
    # Journals and mail, which are deleted, and logs, from which it is cut.
    files: list[Path]
    # Files in the workspace's folder that Secondread did not put there.
    other_files: list[Path]
    backups: list[Path]

    @property
    def counts(self) -> dict[str, int]:
        """What goes, by kind. It names nothing, so the history can keep it."""
        counts = Counter({"case": sum(map(len, self.cases.values()))})
        counts.update(change.noun for change in self.rows if change.values != {})
        counts.update({"uploaded file": len(self.uploads), "journal, mail or log": len(self.files)})
        return dict(+counts)

    @property
    def stays(self) -> list[str]:
        kinds = Counter(change.noun for change in self.rows if change.stays)
        lines = [
            f"{noun.capitalize()} ({count:,}): "
            + ("anonymise it." if noun == "account" else "Secondread goes by it as it is.")
            for noun, count in kinds.items()
        ]
        return lines + [f"{path}: Secondread did not write it." for path in self.other_files]


def plan_erasure(
    session: Session, config: Config, text: str, asking: LongRequest | None = None
) -> Erasure:
    """`asking` is the request that brought the worker the text. It stays, for its reply."""
    wanted = WantedText(text)
    table = Base.metadata.tables[Case.__tablename__]
    columns = [table.c[name] for name in TABLES[table.name].columns]
    positions = defaultdict(list)
    for run_id, position in keys_holding(session, table, columns, wanted):
        positions[run_id].append(position)
    runs = session.scalars(select(Run).where(Run.id.in_(positions)).order_by(Run.id))
    cases = {run: sorted(positions[run.id]) for run in runs}
    backups = backups_in(config)
    journals = [(config.journal_folder / run.uid) for run in cases]
    holding = [
        path
        for path in _files_in(config)
        if path not in backups and (path in journals or file_holds(path, wanted))
    ]
    ours = [path for path in holding if _is_ours(config, path)]
    replies = _replies(session, asking)
    rows = row_changes(session, wanted, read_setting(session, "secret_key"))
    return Erasure(
        wanted=wanted,
        cases=cases,
        rows=[change for change in rows if not _is_on(change, asking)],
        uploads=[one for one in _uploads_to_erase(session, wanted, cases) if one not in replies],
        replies=replies,
        files=ours,
        other_files=[path for path in holding if path not in ours],
        backups=[path for path in backups if backup_holds(path, wanted)],
    )


def _replies(session: Session, asking: LongRequest | None) -> list[Upload]:
    unsearched: ColumnElement[bool] = LongRequest.reply.is_not(None)
    if asking:
        # After a double click, the first search would find the text in the second.
        unsearched |= LongRequest.title == asking.title
    bodies = select(LongRequest.body_id).where(unsearched)
    return list(session.scalars(select(Upload).where(Upload.id.in_(bodies))))


def _is_on(change: RowChange, asking: LongRequest | None) -> bool:
    is_a_request = change.table.name == LongRequest.__tablename__
    return is_a_request and asking is not None and change.row["id"] == asking.id


def describe_goes(session: Session, erasure: Erasure) -> list[str]:
    """With ids and names as they now are, so they may hold the text until it is erased."""
    lines = []
    for run, positions in erasure.cases.items():
        first = (Case.run_id == run.id, Case.position.in_(positions[:CASES_NAMED]))
        keys = session.scalars(select(Case.key).where(*first).order_by(Case.position)).all()
        more = ", …" if len(positions) > CASES_NAMED else ""
        lines.append(
            f"{counted(len(positions), 'case')} of the run “{run.name}” in “{run.project.name}”: "
            f"{examples(keys)}{more}"
        )
    others = {noun: count for noun, count in erasure.counts.items() if noun != "case"}
    return lines + [f"{noun.capitalize()}: {count:,}" for noun, count in others.items()]


def erase(session: Session, erasure: Erasure, by: Account | None) -> None:
    """The database changes in one commit. If files are left after a kill, erase it again."""
    # In one order, and before any case changes, so that no queue draws one meanwhile.
    queues = session.scalars(select(Queue).order_by(Queue.id)).all()
    for queue in queues:
        lock_queue(session, queue.id)
    for change in erasure.rows:
        change.apply(session)
    session.expire_all()
    for run, positions in erasure.cases.items():
        own = [queue for queue in queues if run.id in (queue.run_id, queue.baseline_id)]
        _erase_cases(session, run, positions, own, erasure.wanted)
    _know_segments_again(session, [queue for queue in queues if queue.kept_lots])
    for upload in [*erasure.uploads, *erasure.replies]:
        erase_upload(session, upload)
    if erasure.counts:
        for queue in queues:
            queue.version += 1
        kinds = "; ".join(f"{noun}: {count:,}" for noun, count in erasure.counts.items())
        note_removal(session, by, erasure.wanted.cut_from(f"Erased a text ({kinds})."))
    drop_stored_replies(session)
    session.commit()
    for path in erasure.files:
        _erase_file(path, erasure.wanted)
    if not clear_free_space(session, however_long=True):
        raise Outage(
            "The text is erased from every row, but a long read of the database keeps old copies "
            "in its log. The worker clears them once that has ended."
        )


def _erase_cases(
    session: Session, run: Run, positions: list[int], queues: list[Queue], wanted: WantedText
) -> None:
    # Every process keeps results by the run's uid.
    run.uid = token_hex(16)
    drop_stored_passes(session)
    kept = for_erased_cases(
        session, run, set(positions), wanted, read_setting(session, "secret_key")
    )
    for batch in in_chunks(positions):
        renamed = _replace_names(session, run, batch, wanted)
        empty_cases(session, run.id, batch, kept)
        free_images(session, run.id, batch)
        for queue in queues:
            # Draws rank cases by their ids, and must come out as they did.
            lots = {new: stats.lots_of(queue.seed, old) for old, new in renamed.items()}
            if lots:
                queue.kept_lots = lots | (queue.kept_lots or {})
            _erase_items(session, queue, _items_of(queue, run, batch))


def _replace_names(
    session: Session, run: Run, positions: list[int], wanted: WantedText
) -> dict[str, str]:
    """Give a stand-in to each id, group and conversation that holds the text. Returns the ids'."""
    secret = read_setting(session, "secret_key")
    names = select(Case.position, Case.key, Case.group, Case.conversation)
    renamed = {}
    for case in session.execute(
        names.where(Case.run_id == run.id, Case.position.in_(positions))
    ).all():
        new = {
            column: stand_in(secret, name)
            for column in ("key", "group", "conversation")
            if (name := getattr(case, column)) and wanted.is_in(name)
        }
        if new:
            session.execute(
                update(Case).filter_by(run_id=run.id, position=case.position).values(new)
            )
        if "key" in new:
            renamed[case.key] = new["key"]
    return renamed


def _know_segments_again(session: Session, queues: list[Queue]) -> None:
    """A segment's sample is known by a digest of its cases' ids, which stand-ins have changed."""
    for sample in (sample for queue in queues for sample in queue.samples):
        if segment := segment_of(sample):
            suite = Suite(sample.queue.run, sample.queue.baseline)
            sample.segment_digest = digest_of(members(session, suite, segment))


def _items_of(queue: Queue, run: Run, positions: list[int]) -> ColumnElement[bool]:
    position = Item.position if queue.run_id == run.id else Item.baseline_position
    return and_(Item.queue_id == queue.id, position.in_(positions))


def _erase_items(session: Session, queue: Queue, these: ColumnElement[bool]) -> None:
    items = session.scalars(select(Item).where(these)).all()
    if not items:
        return
    ids = [item.id for item in items]
    erase_what_was_written(session, queue, ids)
    forget_figures(session, queue)
    for item in items:
        item.erased = True
    for reviewer in queue.reviewers:
        if reviewer.held_item_id in ids:
            leases.release(session, reviewer)
        # A label that is taken back now could never be given again.
        if reviewer.undoable_item_id in ids:
            reviewer.undoable_item_id = None
    if queue.is_open:
        reread_items(session, queue, [item for item in items if item.wanted])


def _uploads_to_erase(
    session: Session, wanted: WantedText, cases: dict[Run, list[int]]
) -> list[Upload]:
    """Those that hold the text or labelled an erased case, and all that wait in a preview.

    A run's file may be packed in ways that no search sees through.
    """
    labelled: set[int | None] = set()
    for run, positions in cases.items():
        on_run = select(Queue).where(or_(Queue.run_id == run.id, Queue.baseline_id == run.id))
        for queue in session.scalars(on_run).all():
            for batch in in_chunks(positions):
                sent = select(Label.upload_id).join(Item).where(_items_of(queue, run, batch))
                labelled.update(session.scalars(sent))

    def holds(upload: Upload) -> bool:
        with open_upload(session, upload) as stream:
            return stream_holds(stream, wanted)

    return [
        upload
        for upload in session.scalars(select(Upload).where(~Upload.erased)).all()
        if upload.committed_at is None or upload.id in labelled or holds(upload)
    ]


def _files_in(config: Config) -> Iterator[Path]:
    """Never the database: closing that would drop this process's locks on it."""
    for path in sorted(config.home.rglob("*")):
        is_database = path.parent == config.home and path.name.startswith(config.database_file.name)
        if path.is_file() and not (is_database or path.is_symlink()):
            yield path


def _is_ours(config: Config, path: Path) -> bool:
    return path.parent in (config.mail_folder, config.journal_folder) or path.suffix == ".log"


def _erase_file(path: Path, wanted: WantedText) -> None:
    if path.suffix != ".log":
        path.unlink(missing_ok=True)
        return
    # In place, because a server may have it open.
    kept = wanted.cut_from(path.read_text("utf-8", "surrogateescape"))
    path.write_text(kept, "utf-8", "surrogateescape")
