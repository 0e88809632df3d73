"""Writing a run. It commits as it goes, so that reviewers never wait long for the write lock."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from operator import itemgetter
from secrets import token_hex
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Refusal
from secondread.app.files.case_images import MOST_PROBLEMS, Images, ImageTaker, how_to_skip_images
from secondread.app.files.image_folders import Folder
from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord
from secondread.app.models import Account, Case, Criterion, Project, Run, RunState, Score
from secondread.app.models.bulk import insert_rows, tell_planner
from secondread.app.names import clean_name
from secondread.app.progress import report_progress
from secondread.app.runs.encoded_cases import CONTENT_COLUMNS, EncodedCase, encoded
from secondread.app.runs.group_fields import group_hints
from secondread.app.runs.groups import find_groups, store_groups
from secondread.app.runs.identity import HASH_COLUMNS, digest_of, hashes_of
from secondread.app.runs.images import store_images
from secondread.app.runs.purge import purge_cases, take_stand_ins

# Writing this many cases holds the lock for a few milliseconds. With fewer, commits cost most.
BATCH = 500
# A batch of large cases ends sooner, to bound both the memory and the time under the lock.
BATCH_BYTES = 2_000_000
ABANDONED_AFTER = timedelta(hours=1)

_CASE_COLUMNS = (
    "run_id",
    "position",
    "key",
    *HASH_COLUMNS,
    "answered",
    "error",
    "group",
    "conversation",
    *CONTENT_COLUMNS,
)
_SCORE_COLUMNS = ("criterion_id", "position", "value", "reason")


def store_runs(
    session: Session,
    project: Project,
    runs: Sequence[tuple[str, RunRecord]],
    *,
    source: str = "",
    by: Account | None = None,
    group: str | None = None,
    folder: Folder | None = None,
    images_as_text: bool = False,
) -> list[Run]:
    """Store every named run, or none: they stay out of sight until the last case is in."""
    names = [unused_name(session, project, name) for name, _ in runs]
    _discard_abandoned(session)
    staged: list[Run] = []
    try:
        for _, record in runs:
            run = start_run(
                session,
                project,
                token_hex(16),
                source=source,
                by=by,
                staged=True,
                group_option=group,
            )
            staged.append(run)
            writer = CaseWriter(session, run)
            taker = None if images_as_text else ImageTaker(folder)
            for batch in _batches(record.cases, taker):
                writer.write(batch)
                report_progress("cases read", run.case_count)
            if taker:
                taker.raise_if_any(source or "The run", how_to_skip_images())
                record.notes += taker.notes
            finish_run(session, run, RunState(record.status))
        with _refusing_a_taken_name(names[0]):
            for run, name in zip(staged, names, strict=True):
                run.name = name
                run.staged = False
            session.commit()
    except BaseException:
        session.rollback()
        for run in staged:
            discard_run(session, run)
        raise
    return staged


def _batches(cases: Iterable[CaseRecord], taker: ImageTaker | None) -> Iterator[list[EncodedCase]]:
    batch = []
    size = 0
    for record in cases:
        case = encoded(record, taker)
        # After the first bad image nothing will be kept, and reading goes on only to list more.
        if taker and taker.problems:
            if len(taker.problems) >= MOST_PROBLEMS:
                return
            continue
        batch.append(case)
        size += case.size
        if len(batch) == BATCH or size >= BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def store_run(
    session: Session, project: Project, name: str, record: RunRecord, **origin: Any
) -> Run:
    return store_runs(session, project, [(name, record)], **origin)[0]


def unused_name(session: Session, project: Project, name: str) -> str:
    name = clean_name(name, "run", in_address=True)
    if session.scalar(select(Run.id).where(Run.project_id == project.id, Run.name == name)):
        raise _name_taken(name)
    return name


def start_run(
    session: Session, project: Project, name: str, *, by: Account | None = None, **columns: Any
) -> Run:
    run = Run(
        project=project,
        name=unused_name(session, project, name),
        status=RunState.RUNNING,
        created_by_id=by.id if by else None,
        heartbeat_at=clock.now(),
        **columns,
    )
    with _refusing_a_taken_name(name):
        session.add(run)
        session.commit()
    return run


def finish_run(session: Session, run: Run, state: RunState) -> None:
    """Work out what a gate reads. A run that is not COMPLETE may be resumed and finished again."""
    tell_planner(session, run.case_count, Case, Score)
    summaries = [(criterion, _histogram(session, criterion)) for criterion in run.criteria]
    _identify(session, run, grouped=state == RunState.COMPLETE)
    for criterion, histogram in summaries:
        criterion.histogram = histogram
        criterion.scored_count = int(sum(count for _, count in histogram))
        total = sum(value * count for value, count in histogram)
        criterion.mean = total / criterion.scored_count if histogram else None
    run.status = state
    run.finished_at = clock.now()
    run.heartbeat_at = None
    session.commit()


@dataclass
class _Scorers:
    """Who scored one criterion, over all the cases seen so far."""

    criterion: Criterion
    # Read for every score, and quicker here than through the ORM.
    criterion_id: int
    judges: set[tuple[str | None, str | None, bool]] = field(default_factory=set)

    def see(self, score: ScoreRecord) -> None:
        criterion = self.criterion
        if score.scale and not criterion.scale:
            criterion.scale = list(score.scale)
        if score.value is None:
            return
        # Bare 0s and 1s with no scale are how many files write fail and pass.
        is_number = not isinstance(score.value, bool) and (score.scale or score.value not in (0, 1))
        if is_number and not criterion.numeric:
            criterion.numeric = True
        judge = (score.judge, score.judge_version, score.deterministic)
        if judge not in self.judges:
            self.judges.add(judge)
            self._name_the_judge()

    def _name_the_judge(self) -> None:
        criterion = self.criterion
        criterion.deterministic = all(deterministic for _, _, deterministic in self.judges)
        names = sorted({name for name, _, _ in self.judges if name})
        criterion.judge = " + ".join(names[:5]) or None
        # A mix of judges has no version, so a check of it carries to no other run.
        criterion.judge_version = next(iter(self.judges))[1] if len(self.judges) == 1 else None


class CaseWriter:
    """Appends cases to a run. Each call to `add` or `write` is one commit."""

    def __init__(self, session: Session, run: Run) -> None:
        self.session = session
        self.run = run
        self.scorers = {
            criterion.name: _Scorers(criterion, criterion.id) for criterion in run.criteria
        }

    def add(self, records: Iterable[CaseRecord], taker: ImageTaker | None = None) -> None:
        """With no `taker`, images that are not yet marks stay as they are written."""
        self.write([encoded(record, taker) for record in records])

    def write(self, batch: Sequence[EncodedCase]) -> None:
        run = self.run
        cases = []
        scores = []
        held: list[tuple[int, str]] = []
        images: Images = {}
        answered_count = error_count = 0
        run_id = run.id
        option = run.group_option
        for position, case in enumerate(batch, run.case_count):
            record = case.record
            if case.digests:
                held += [(position, digest) for digest in case.digests]
                images |= {one: case.images[one] for one in case.digests if one in case.images}
            answered = record.error is None and record.output is not None
            answered_count += answered
            error_count += record.error is not None
            cases.append(_case_row(run_id, position, case, answered, option))
            for name, score in record.scores.items():
                scorers = self.scorers.get(name) or self._add_criterion(name)
                # An error is never scored, whatever the file says.
                if record.error is None:
                    scorers.see(score)
                    value = None if score.value is None else float(score.value)
                    scores.append((scorers.criterion_id, position, value, score.reason))
        insert_rows(self.session, Case, _CASE_COLUMNS, cases)
        insert_rows(self.session, Score, _SCORE_COLUMNS, scores)
        store_images(self.session, run_id, held, images)
        run.case_count += len(cases)
        run.answered_count += answered_count
        run.error_count += error_count
        run.heartbeat_at = clock.now()
        self.session.commit()

    def _add_criterion(self, name: str) -> _Scorers:
        criterion = Criterion(name=name)
        self.run.criteria.append(criterion)
        self.session.flush()
        self.scorers[name] = _Scorers(criterion, criterion.id)
        return self.scorers[name]


def _case_row(
    run_id: int, position: int, case: EncodedCase, answered: bool, group_option: str | None
) -> tuple[Any, ...]:
    """In the order of `_CASE_COLUMNS`."""
    record = case.record
    return (
        run_id,
        position,
        record.id,
        *hashes_of(record, answered),
        answered,
        record.error,
        *group_hints(record, group_option),
        *case.content,
    )


def _identify(session: Session, run: Run, *, grouped: bool) -> None:
    """Give the run its digests and groups."""
    columns = (Case.identity, Case.fingerprint, Case.group, Case.conversation)
    query = select(*columns, Case.question_fingerprint).where(Case.run_id == run.id)
    # The driver's own tuples are quicker to fetch and to turn into columns.
    with session.connection().execute(query.order_by(Case.position)) as result:
        rows = result.cursor.fetchall()
    identities, fingerprints, *hints = (list(map(itemgetter(at), rows)) for at in range(5))
    digest = digest_of(identities)
    answers_digest = digest if identities == fingerprints else digest_of(fingerprints)
    if grouped and (found := find_groups(run.group_option, *hints)).members:
        store_groups(session, run, found)
        # A sample of groups says nothing of the same cases grouped otherwise.
        together = digest_of(sorted(identities[at] for at in group) for group in found.members)
        digest = digest_of([digest, together])
    run.digest = digest
    run.answers_digest = answers_digest
    take_stand_ins(session, run)


def _histogram(session: Session, criterion: Criterion) -> list[list[float]]:
    counts = (
        select(Score.value, func.count())
        .where(Score.criterion_id == criterion.id, Score.value.is_not(None))
        .group_by(Score.value)
        .order_by(Score.value)
    )
    return [[value or 0.0, count] for value, count in session.execute(counts)]


def _name_taken(name: str) -> Refusal:
    return Refusal(f"There is already a run named '{name}'. A run cannot change: pick a new name.")


@contextmanager
def _refusing_a_taken_name(name: str) -> Iterator[None]:
    try:
        yield
    except IntegrityError as error:
        raise _name_taken(name) from error


def _discard_abandoned(session: Session) -> None:
    """Clear what an import that was killed left behind."""
    last_sign = func.coalesce(Run.heartbeat_at, Run.finished_at)
    stale = select(Run).where(Run.staged, last_sign < clock.now() - ABANDONED_AFTER)
    for run in session.scalars(stale).all():
        discard_run(session, run)


def discard_run(session: Session, run: Run) -> None:
    """Delete a run that has no queue. Commits.

    The first commit takes it out of sight whole. Its rows then go in batches, and whatever a kill
    leaves of them is cleared with other abandoned runs.
    """
    run.staged = True
    run.name = token_hex(16)
    session.commit()
    purge_cases(session, run)
    session.execute(delete(Criterion).where(Criterion.run_id == run.id))
    session.execute(delete(Run).where(Run.id == run.id))
    session.commit()
