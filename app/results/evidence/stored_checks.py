"""What each check of a judge gives, stored so that no process has to work them all out.

A check's row is used only while its version is the one that its queue, its run and the queues that
it carries labels from give now. Its figures go by the digest of the facts that they came from.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Text, func, select, type_coerce
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from secondread import stats
from secondread.app import clock
from secondread.app.memory import remembered
from secondread.app.models import Draw, Label, Queue, Resolution, Run, StoredStatistic
from secondread.app.models.bulk import put_rows_aside
from secondread.app.queues.known_cases import origins_of
from secondread.app.queues.strata import CARRIED_ROUND, Band
from secondread.app.results.evidence import queries
from secondread.app.results.evidence.facts import AlikeFacts, Bounds, CheckFacts, Memo, SampleFacts
from secondread.app.results.evidence.queries import ScoredRun
from secondread.app.results.evidence.run_summaries import before_heavy_pass
from secondread.app.results.evidence.sample_index import Listed, sample_of
from secondread.app.results.heavy_statistics import stored_name
from secondread.app.runs.suite import Suite

# Each confidence that anyone tries adds some, and every one is loaded with the check.
MOST_FIGURES = 64
FEW_CHECKS = 3
# Working out a check takes about as long as a pass over so many cases.
CASES_PER_CHECK = 200
# As text, which pydantic reads faster than it does dicts.
_TEXT = type_coerce(StoredStatistic.result, Text).label("text")
_ROWS = select(StoredStatistic.name, StoredStatistic.version, _TEXT)


@dataclass(frozen=True)
class Reading:
    """What a check takes from its labels and scores. It holds no name, and no text of a user's."""

    sample: SampleFacts
    cells: list[tuple[int, float, int]]
    bands: list[Band]
    # When each round last had a label or a resolution.
    last_labels: list[tuple[int, datetime]]
    # The ids of the queues that it carries labels from, which are fixed when it opens.
    carried_from: list[int]
    figures: "dict[str, stats.Interval | stats.PassRates | bool]" = field(
        default_factory=dict, compare=False
    )


@dataclass(kw_only=True)
class StoredCheck(Memo):
    name: str
    version: str
    reading: Reading
    # How many of the figures its row has. None if it has no row of this version.
    figures_stored: int | None


@cache
def _layout() -> TypeAdapter[Reading]:
    return TypeAdapter(Reading)


class Scores(NamedTuple):
    """Those that a sample is set beside."""

    run: ScoredRun
    criterion: str
    bounds: Bounds


class CheckReader:
    """Gives each sample as a check of some scores: from memory, its row, or else its labels.

    With no scores, it is read by itself, as a sample of a run much like the one being decided is.
    """

    def __init__(self, session: Session, pairs: Sequence[tuple[Listed, Scores | None]]) -> None:
        self._session = session
        self._pairs = pairs
        self._rows: dict[str, Any] = {}
        self._read_afresh = 0
        # Like the samples' states, taken before any label is read. One that arrives meanwhile then
        # outdates the result.
        self._queue_versions: dict[int, int] = {}
        if any(listed.carries for listed, _ in pairs):
            self._queue_versions.update(session.execute(select(Queue.id, Queue.version)).all())

    def read(self) -> list[StoredCheck]:
        checks = [self._current(listed, scores) for listed, scores in self._pairs]
        if self._read_afresh > FEW_CHECKS:
            _store(self._session, checks)
        return checks

    def _current(self, listed: Listed, scores: Scores | None) -> StoredCheck:
        name = _name(listed, scores)
        origins: list[int] = []
        if listed.carries:
            key = ("carried from", listed.secret, listed.sample_id)
            origins = remembered(key, partial(self._origins, name, listed))
        # Versions only rise, so their sum does whenever one of them does.
        carried = sum(self._queue_versions[queue_id] for queue_id in origins)
        scored_run = scores.run.uid if scores else ""
        version = sha256(f"{listed.state} {scored_run} {carried}".encode()).hexdigest()
        load = partial(self._load, name, version, listed, scores, origins)
        return remembered((name, version), load)

    def _origins(self, name: str, listed: Listed) -> list[int]:
        if row := self._row(name):
            return _layout().validate_json(row.text).carried_from
        origins = origins_of(self._session, sample_of(self._session, listed))
        return [queue.id for queue, _ in origins]

    def _load(
        self, name: str, version: str, listed: Listed, scores: Scores | None, origins: list[int]
    ) -> StoredCheck:
        row = self._row(name)
        stored = _layout().validate_json(row.text) if row else None
        check = partial(StoredCheck, name=name, version=version)
        if row and stored and row.version == version:
            return check(stored.figures, reading=stored, figures_stored=len(stored.figures))
        self._read_afresh += 1
        if warn := before_heavy_pass.get():
            warn(self._read_afresh * CASES_PER_CHECK)
        reading = self._from_labels(listed, scores, origins)
        figures = stored.figures if stored and stored == reading else {}
        return check(figures, reading=reading, figures_stored=None)

    def _row(self, name: str) -> Any:
        """A process that has been running lacks only one or two, and a new one lacks them all."""
        if name not in self._rows:
            is_new = len(self._rows) >= FEW_CHECKS
            names = [_name(*pair) for pair in self._pairs] if is_new else [name]
            found = self._session.execute(_ROWS.where(StoredStatistic.name.in_(names))).all()
            self._rows |= dict.fromkeys(names) | {row.name: row for row in found}
        return self._rows[name]

    def _from_labels(self, listed: Listed, scores: Scores | None, origins: list[int]) -> Reading:
        session = self._session
        sample = sample_of(session, listed)
        if scores:
            suite = Suite(session.get_one(Run, scores.run.id), None, scores.criterion)
            check = queries.check_facts(session, sample, 1, suite, scores.bounds)
            facts, cells, bands = check.sample, check.cells, check.bands
        else:
            facts = queries.sample_facts(session, sample, 1, Suite(sample.queue.run))
            cells, bands = [], []
        last_labels = [
            (round_number, time)
            for said in (Label, Resolution)
            for round_number, time in session.execute(
                select(Draw.round, func.max(said.created_at))
                .join(said, said.item_id == Draw.item_id)
                .where(Draw.sample_id == sample.id, Draw.round != CARRIED_ROUND)
                .group_by(Draw.round)
                .order_by(Draw.round)
            )
        ]
        reading = Reading(
            sample=replace(facts, name="", stranding=None),
            cells=cells,
            bands=bands,
            last_labels=last_labels,
            carried_from=origins,
        )
        # As another process will get it, where a 1 has become a 1.0, so that the digests agree.
        return _layout().validate_json(_layout().dump_json(reading))


def _name(listed: Listed, scores: Scores | None) -> str:
    return stored_name("check", f"{listed.sample_id}:{scores.run.id if scores else ''}")


@contextmanager
def figures_kept(
    session: Session, checks: Iterable[CheckFacts | AlikeFacts], confidence: float
) -> Iterator[None]:
    """Around reading these checks at a confidence, so that one process works each figure out."""
    memos = {one.memo.name: one.memo for one in checks if isinstance(one.memo, StoredCheck)}
    mark = f"read at {confidence}"
    unread = [name for name, memo in memos.items() if mark not in memo.figures]
    if len(unread) > FEW_CHECKS:
        # Another process may have read them since this one loaded them.
        for row in session.execute(_ROWS.where(StoredStatistic.name.in_(unread))).all():
            _take_figures(memos[row.name], row)
        unread = [name for name in unread if mark not in memos[name].figures]
    if unread and (warn := before_heavy_pass.get()):
        warn(len(unread) * CASES_PER_CHECK)
    yield
    for name in unread:
        memos[name].figures[mark] = True
    _store(session, memos.values())


def _take_figures(memo: StoredCheck, row: Any) -> None:
    if row.version == memo.version:
        stored = _layout().validate_json(row.text).figures
        memo.figures |= stored
        memo.figures_stored = len(stored)


def _store(session: Session, memos: Iterable[StoredCheck]) -> None:
    """Store, for other processes, whatever has been newly read or worked out."""
    behind = {memo.name: memo for memo in memos if memo.figures_stored != len(memo.figures)}
    rows = []
    # In one order, so that two processes never wait for each other's rows.
    for name, memo in sorted(behind.items()):
        figures = list(memo.figures.copy().items())
        memo.figures_stored = len(figures)
        reading = replace(memo.reading, figures=dict(figures[-MOST_FIGURES:]))
        result = _layout().dump_python(reading, mode="json")
        rows.append(
            {"name": name, "version": memo.version, "result": result, "computed_at": clock.now()}
        )
    # A full disk must not stop a gate, which otherwise only reads.
    with suppress(OperationalError):
        put_rows_aside(session, StoredStatistic, rows)
