"""Format 0002's cases: an identity that covers the expected answer, and groups.

The rules are written out here as they stood in that format, because the app's may change.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from hashlib import blake2b, sha256
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa
from alembic import op

BATCH = 5_000
CONVERSATION_FIELDS = ("conversation_id", "session_id", "thread_id")


class _Case(NamedTuple):
    position: int
    identity: int
    question: int
    group: str | None
    conversation: str | None


def identify_and_group_cases() -> None:
    _add_columns()
    for run_id, status in _run("SELECT id, status FROM runs").all():
        cases = list(_rehashed(run_id))
        groups = _groups(cases) if status == "COMPLETE" else {}
        _store_groups(run_id, cases, groups)
    _identify_items_and_keys()
    samples = _run(
        "SELECT queues.* FROM queues WHERE kind = 'measurement' AND EXISTS (SELECT 1 FROM runs "
        "WHERE runs.id IN (queues.run_id, queues.baseline_id) AND group_count IS NOT NULL)"
    )
    for queue in samples.all():
        _thin(queue)


def _run(statement: str, **values: Any) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), values)


def _run_for_each(statement: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        op.get_bind().execute(sa.text(statement), rows)


def _add_columns() -> None:
    def filled(name: str, kind: Any, default: Any = "0") -> sa.Column[Any]:
        return sa.Column(name, kind, nullable=False, server_default=default)

    for name in ("answers_digest", "group_option", "grouped_by"):
        op.add_column("runs", sa.Column(name, sa.Text()))
    op.add_column("runs", sa.Column("group_count", sa.Integer()))
    for table in ("cases", "items", "keys"):
        op.add_column(table, filled("identity", sa.BigInteger()))
    op.add_column("cases", filled("question_fingerprint", sa.BigInteger()))
    for name in ("group", "conversation", "context", "steps"):
        op.add_column("cases", sa.Column(name, sa.Text()))
    op.add_column("items", sa.Column("baseline_identity", sa.BigInteger()))
    op.add_column("items", filled("group_size", sa.Integer(), "1"))
    op.add_column("queues", filled("thinned", sa.Boolean(), sa.false()))
    op.create_table(
        "group_members",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_group_members_run_id"),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_group_members"),
    )


def _rehashed(run_id: int) -> Iterator[_Case]:
    """Fills the new columns of a run's cases, a batch at a time."""
    start = 0
    while rows := _run(
        "SELECT position, fingerprint, input_fingerprint, expected, fields FROM cases "
        "WHERE run_id = :run AND position >= :start ORDER BY position LIMIT :batch",
        run=run_id,
        start=start,
        batch=BATCH,
    ).all():
        cases = list(map(_case_of, rows))
        _run_for_each(
            'UPDATE cases SET identity = :identity, question_fingerprint = :question, "group" = '
            ":group, conversation = :conversation WHERE run_id = :run AND position = :position",
            [case._asdict() | {"run": run_id} for case in cases],
        )
        yield from cases
        start = cases[-1].position + 1


def _case_of(row: sa.Row[*tuple[Any, ...]]) -> _Case:
    of_expected = 0
    if row.expected is not None:
        content = {"expected": orjson.loads(row.expected)}
        canonical = orjson.dumps(content, option=orjson.OPT_SORT_KEYS).replace(rb"\r\n", rb"\n")
        of_expected = int.from_bytes(blake2b(canonical, digest_size=8).digest(), signed=True)
    fields = orjson.loads(row.fields)
    named = (f"{field}={value}" for field in CONVERSATION_FIELDS if (value := _get(fields, field)))
    return _Case(
        position=row.position,
        identity=row.fingerprint ^ of_expected,
        question=row.input_fingerprint ^ of_expected,
        group=_get(fields, "group"),
        conversation=next(named, None),
    )


def _get(fields: dict[str, Any], field: str) -> str | None:
    values = (_text(value) for key, value in fields.items() if _spelling(key) == _spelling(field))
    return next(filter(None, values), None)


@cache
def _spelling(name: str) -> str:
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value and value.strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def _groups(cases: list[_Case]) -> dict[tuple[str, object], list[_Case]]:
    """Those of two or more cases, by what made each and its value."""
    asked: dict[str | None, list[int]] = defaultdict(list)
    for case in cases:
        if case.conversation and not case.group:
            asked[case.conversation].append(case.question)
    scripts = {conversation: tuple(sorted(own)) for conversation, own in asked.items()}
    times_asked = Counter(scripts.values())
    questions_differ = len({case.question for case in cases}) > 1
    is_one_script = len(times_asked) == 1 and sum(map(len, asked.values())) == len(cases)
    repeated = {
        conversation
        for conversation, script in scripts.items()
        if len(script) > 1 and times_asked[script] > 1 and questions_differ and not is_one_script
    }
    groups: dict[tuple[str, object], list[_Case]] = defaultdict(list)
    for case in cases:
        if case.group:
            groups["group", case.group].append(case)
        elif case.conversation in repeated:
            groups["repeated input", scripts[case.conversation]].append(case)
        elif case.conversation and len(scripts[case.conversation]) > 1:
            groups[case.conversation.partition("=")[0], case.conversation].append(case)
        elif questions_differ:
            groups["repeated input", case.question].append(case)
    return {key: members for key, members in groups.items() if len(members) > 1}


def _store_groups(
    run_id: int, cases: list[_Case], groups: dict[tuple[str, object], list[_Case]]
) -> None:
    def digest_of(parts: list[Any]) -> str:
        return sha256(orjson.dumps(sorted(parts))).hexdigest()

    digest = digest_of([case.identity for case in cases])
    if groups:
        members = [
            {"run": run_id, "position": case.position, "number": number}
            for number, group in enumerate(groups.values())
            for case in group
        ]
        _run_for_each(
            "INSERT INTO group_members (run_id, position, number) "
            "VALUES (:run, :position, :number)",
            members,
        )
        _run(
            "UPDATE runs SET group_count = :count, grouped_by = :sources WHERE id = :run",
            count=len(cases) - len(members) + len(groups),
            sources=orjson.dumps(sorted({source for source, _ in groups})).decode(),
            run=run_id,
        )
        together = digest_of([sorted(case.identity for case in one) for one in groups.values()])
        digest = digest_of([digest, together])
    _run(
        "UPDATE runs SET answers_digest = digest, digest = :digest "
        "WHERE id = :run AND digest IS NOT NULL",
        digest=digest,
        run=run_id,
    )


def _identify_items_and_keys() -> None:
    """A key takes the identity of the case that its author was looking at."""
    of_case = (
        "(SELECT cases.identity FROM queues JOIN cases ON cases.run_id = queues.{} "
        "WHERE queues.id = items.queue_id AND cases.position = items.{})"
    )
    _run(
        f"UPDATE items SET identity = {of_case.format('run_id', 'position')}, "
        f"baseline_identity = {of_case.format('baseline_id', 'baseline_position')}"
    )
    _run(
        "UPDATE keys SET identity = COALESCE((SELECT MIN(items.identity) FROM items WHERE "
        "items.fingerprint = keys.fingerprint AND items.queue_id + 0 = keys.queue_id), fingerprint)"
    )


def _thin(queue: sa.Row[*tuple[Any, ...]]) -> None:
    """Keep, of a sample that was drawn by case, the cases that its seed picks for their groups.

    The pick is independent of the draw, so what is left is a random sample of each stratum's
    picked cases. Every item and label stays, and an item that was not picked weighs nothing.
    """
    runs = [run_id for run_id in (queue.run_id, queue.baseline_id) if run_id]
    picked = {
        min(group, key=lambda key: sha256(f"pick:{queue.seed}:{key}".encode()).digest()): len(group)
        for group in _joined_groups(runs)
    }
    answers = [_scores(run_id, queue.criterion) for run_id in runs]
    strata = [band | {"size": 0} for band in orjson.loads(queue.strata)]
    for key in picked:
        answered = all(key in scores for scores in answers)
        values = [scores.get(key) for scores in answers]
        known = [value for value in values if value is not None]
        judged = known[0] - sum(known[1:]) if len(known) == len(values) else None
        next(band for band in strata if _holds(band, answered, judged))["size"] += 1
    _run(
        "UPDATE queues SET thinned = :thinned, strata = :strata, version = version + 1 "
        "WHERE id = :queue",
        thinned=True,
        strata=orjson.dumps(strata).decode(),
        queue=queue.id,
    )
    items = _run("SELECT id, case_key FROM items WHERE queue_id = :queue", queue=queue.id)
    _run_for_each(
        "UPDATE items SET group_size = :size WHERE id = :item",
        [{"item": item_id, "size": picked.get(key, 0)} for item_id, key in items.all()],
    )


def _joined_groups(runs: list[int]) -> list[list[str]]:
    """Cases are together if either run has them together."""
    group_of: dict[str, list[str]] = {}
    for run_id in runs:
        first_in: dict[int, str] = {}
        for key, number in _run(
            "SELECT cases.key, number FROM cases LEFT JOIN group_members USING (run_id, position) "
            "WHERE run_id = :run",
            run=run_id,
        ):
            own = group_of.setdefault(key, [key])
            other = own if number is None else group_of[first_in.setdefault(number, key)]
            if own is not other:
                smaller, larger = sorted((own, other), key=len)
                larger.extend(smaller)
                group_of.update(dict.fromkeys(smaller, larger))
    return [group for key, group in group_of.items() if key == group[0]]


def _scores(run_id: int, criterion: str) -> dict[str, float | None]:
    """Of the run's answered cases."""
    rows = _run(
        "SELECT cases.key, scores.value FROM cases LEFT JOIN scores "
        "ON scores.position = cases.position AND scores.criterion_id = "
        "(SELECT id FROM criteria WHERE run_id = :run AND name = :criterion) "
        "WHERE cases.run_id = :run AND cases.answered",
        run=run_id,
        criterion=criterion,
    )
    return {row.key: row.value for row in rows}


def _holds(band: dict[str, Any], answered: bool, judged: float | None) -> bool:
    if not answered:
        return bool(band["name"] == "no answer")
    if band["low"] is None:
        return bool(band["name"] == "all cases" or (band["name"], judged) == ("not scored", None))
    return bool(judged is not None and band["low"] <= judged <= band["high"])
