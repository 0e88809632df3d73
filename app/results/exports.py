"""A queue's raw labels and final values, as rows that are never all in memory. No key is read."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, BinaryIO

import orjson
from sqlalchemy import Select, Text, func, select, type_coerce
from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.files.table_writer import Layout, write_rows
from secondread.app.labels.case_state import Answers, read_case, says_something
from secondread.app.labels.leases import commit_as_shown
from secondread.app.models import (
    Account,
    CaseState,
    Draw,
    Item,
    Label,
    Queue,
    Resolution,
    Retraction,
    Sample,
    Upload,
)
from secondread.app.models.labels import reason_names
from secondread.app.progress import report_progress
from secondread.app.questions import CANT_TELL, Question
from secondread.app.questions.base import commonest
from secondread.app.questions.paired_verdict import RUNS, PairedVerdict
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.settings import QueueSettings, settings_of
from secondread.app.queues.strata import strata_of
from secondread.app.results.content_columns import with_content
from secondread.app.results.known_rows import ORIGIN, known_rows
from secondread.app.wording import timestamp

Rows = tuple[list[str], Iterator[Sequence[Any]]]

# Most labels repeat a few answers, so each distinct one is decoded and read once.
_REMEMBERED = 4_096
# Larger batches outlive the collector's quick passes, and so set off passes over all of memory.
_ROWS_AT_ONCE = 250
_ANSWERS = type_coerce(Label.answers, Text)
_SHOWN_AS_A = {True: "candidate", False: "baseline", None: None}


def write_export(
    session: Session,
    queue: Queue,
    what: str,
    file_format: str,
    stream: BinaryIO,
    blindfold: Blindfold | None = None,
    *,
    content: bool = False,
) -> None:
    """`what` is one of EXPORTS. Commits, because exported cases count as shown."""
    columns, rows = export_rows(session, queue, what, blindfold)
    if content:
        columns, rows = with_content(session, queue, columns, rows)
    write_rows(stream, file_format, columns, rows, Layout(what.capitalize()))


def export_rows(
    session: Session, queue: Queue, what: str, blindfold: Blindfold | None = None
) -> Rows:
    if what not in EXPORTS:
        raise Refusal(f"The export must be one of {', '.join(EXPORTS)}, not {what!r}.")
    if blindfold:
        blindfold.check_whole_queue(queue)
    if what == "values":
        commit_as_shown(session, queue)
    return EXPORTS[what](session, queue)


def _streamed(session: Session, query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
    done = 0
    in_batches = query.execution_options(yield_per=_ROWS_AT_ONCE)
    for rows in session.connection().execute(in_batches).partitions():
        done += len(rows)
        report_progress("rows read", done)
        yield from rows


def _plain(answer: Any) -> Any:
    return int(answer) if isinstance(answer, float) and answer.is_integer() else answer


def _answer_cells(settings: QueueSettings, answers: Answers) -> list[Any]:
    # An optional question that was left blank is stored like a can't tell of the whole case.
    cant_tell = not says_something(settings, answers)
    cells = []
    for question in settings.questions:
        answer = answers[question.name]
        if isinstance(question, PairedVerdict):
            cells += [(answer or {}).get(run) or CANT_TELL for run in RUNS]
        elif answer is None and (cant_tell or not question.optional):
            cells.append(CANT_TELL)
        else:
            cells.append(_plain(answer))
    return cells


def _agreed_verdicts(question: Question, labels: Sequence[Answers]) -> list[str | None]:
    """Each run's commonest verdict, among the labels that have one on both."""
    pairs = [one[question.name] for one in labels if question.is_answer(one[question.name])]
    return [commonest([pair[run] for pair in pairs]) if pairs else None for run in RUNS]


def label_rows(
    session: Session, queue: Queue, *, standing_only: bool = False, after: int = 0
) -> Rows:
    settings = settings_of(queue)
    names = {reviewer.id: reviewer.name for reviewer in queue.reviewers}
    sent = select(Upload.id, Account.name, Upload.sha256).join(Account)
    uploads = {row[0]: row[1:] for row in session.execute(sent.where(Upload.queue_id == queue.id))}
    query = (
        select(Item.case_key, Label.reviewer_id, _ANSWERS, Label.note, Label.standing)
        .add_columns(Retraction.created_at, Label.candidate_first, Label.upload_id)
        .add_columns(Label.created_at, Label.seconds, Label.from_boost, Label.id, Label.replaces_id)
        .add_columns(Label.reasons)
        .select_from(Label)
        .join(Item, Item.id == Label.item_id)
        .outerjoin(Retraction, Retraction.label_id == Label.id)
        .where(Label.queue_id == queue.id, *([Label.standing] if standing_only else []))
        .where(Label.id > after)
        .order_by(Label.id)
    )

    @lru_cache(_REMEMBERED)
    def cells(text: str) -> list[Any]:
        return _answer_cells(settings, orjson.loads(text))

    def rows() -> Iterator[Sequence[Any]]:
        for row in _streamed(session, query):
            key, reviewer, text, note, standing, undone, first, upload, at, seconds, *rest = row
            reasons = "; ".join(reason_names(rest.pop())) or None
            status = "standing" if standing else "taken back" if undone else "revised"
            when = (timestamp(at), seconds and round(seconds, 2))
            how = (_SHOWN_AS_A[first], *uploads.get(upload, (None, None)))
            yield (key, names[reviewer], *cells(text), note, status, *when, *how, *rest, reasons)

    values = [
        name
        for question, column in zip(settings.questions, settings.value_columns, strict=True)
        for name in (
            [f"{column}.{run}" for run in RUNS] if isinstance(question, PairedVerdict) else [column]
        )
    ]
    columns = ["case_id", "annotator", *values, "note", "status", "labelled_at", "seconds"]
    columns += ["shown_as_a", "uploaded_by", "upload_sha256", "from_boost", "label_id", "replaces"]
    return [*columns, "reasons"], rows()


def _values(session: Session, queue: Queue) -> Rows:
    settings = settings_of(queue)
    weights = [_weights(session, sample) for sample in queue.whole_samples] or [{}]
    paired = {
        column: question
        for question, column in zip(settings.questions, settings.value_columns, strict=True)
        if isinstance(question, PairedVerdict)
    }
    # Where there are several, each has its own state and weight.
    criteria = (
        [sample.criterion for sample in queue.whole_samples] if len(queue.whole_samples) > 1 else []
    )
    resolver = func.coalesce(Account.name, Resolution.local_name)
    query = (
        select(Item.id, Label.id, _ANSWERS, Item.case_key)
        .add_columns(Item.required_annotations, Item.wanted, Item.boosted, Item.erased)
        .add_columns(type_coerce(Resolution.answers, Text))
        .add_columns(Item.overlap, Item.round, resolver, Resolution.note)
        .select_from(Item)
        .outerjoin(Label, (Label.item_id == Item.id) & Label.standing)
        .outerjoin(Resolution, Resolution.id == Item.resolution_id)
        .outerjoin(Account, Account.id == Resolution.account_id)
        .where(Item.queue_id == queue.id)
        .order_by(Item.id)
    )

    @lru_cache(_REMEMBERED)
    def cells(
        texts: tuple[str, ...],
        required: int,
        wanted: int,
        boosted: bool,
        erased: bool,
        resolution: str | None,
    ) -> tuple[Any, ...]:
        labels = [orjson.loads(text) for text in texts]
        resolved = orjson.loads(resolution) if resolution else None
        reading = read_case(
            settings,
            labels,
            required=required,
            reviewers_left=wanted,
            keep_boost=boosted,
            resolution=resolved,
            erased=erased,
        )
        finals = [_plain(reading.final[question.name]) for question in settings.questions]
        # In a measurement sample a resolution overrules no label.
        deciding = [resolved] if resolved and not queue.is_measurement else labels
        finals += [cell for one in paired.values() for cell in _agreed_verdicts(one, deciding)]
        states = [reading.state, *(reading.values[name].state for name in criteria)]
        if not queue.is_open:
            states = [CaseState.MISSING if one == CaseState.OPEN else one for one in states]
        return (*finals, *map(str, states), len(texts), required, boosted, reading.agreement)

    def rows() -> Iterator[Sequence[Any]]:
        for _, of_item in groupby(_streamed(session, query), itemgetter(0)):
            labels = sorted(of_item, key=itemgetter(1))
            texts = tuple(row[2] for row in labels if row[2] is not None)
            item_id, _, _, key, required, wanted, boosted, erased, resolution, *rest = labels[0]
            yield (
                key,
                *cells(texts, required, wanted, boosted, erased, resolution),
                *rest,
                *(one.get(item_id) for one in weights),
            )

    verdicts = [f"{column}.{run}" for column in paired for run in RUNS]
    columns = [
        "case_id",
        *settings.value_columns,
        *verdicts,
        "state",
        *(f"state.{name}" for name in criteria),
        "labels",
        "required_annotations",
    ]
    columns += ["boosted", "agreement", "overlap", "round", "resolved_by", "resolution_note"]
    weighing = [f"weight.{name}" for name in criteria] or ["weight"]
    columns += weighing
    if not any(band.is_known for sample in queue.whole_samples for band in strata_of(sample)):
        return columns, rows()
    columns.append(ORIGIN)
    known = known_rows(session, queue, weighing)
    own = ((*row, None) for row in rows())
    return columns, chain(own, ([_plain(row.get(name)) for name in columns] for row in known))


def _weights(session: Session, sample: Sample) -> dict[int, float]:
    """By item, the suite's cases that it stands for. A guided sample's plain mean is biased."""
    drawn = select(Draw.item_id, Draw.stratum).filter_by(sample_id=sample.id)
    stratum_of = dict(session.connection().execute(drawn).all())
    strata = strata_of(sample)
    counts = Counter(stratum_of.values())
    weight = {index: round(strata[index].size / count, 6) for index, count in counts.items()}
    return {item_id: weight[index] for item_id, index in stratum_of.items()}


EXPORTS: dict[str, Callable[[Session, Queue], Rows]] = {
    "labels": label_rows,
    "standing": lambda session, queue: label_rows(session, queue, standing_only=True),
    "values": _values,
}
