"""The passages that a case says its answer needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from secondread.app.errors import Refusal
from secondread.app.files.ambiguity import offering_no_options
from secondread.app.files.cells import name_key
from secondread.app.files.documents import read_records
from secondread.app.files.records import CaseRecord
from secondread.app.files.sources import opened
from secondread.app.harness.json_paths import as_json
from secondread.app.harness.rag import Passage, is_passage

FIELD = "gold_passages"


@dataclass(frozen=True)
class Gold:
    passages: list[Passage]

    @property
    def ids(self) -> list[str]:
        return [str(passage["id"]) for passage in self.passages]


def named_gold(cases: Sequence[CaseRecord]) -> dict[str, Gold]:
    """Each case's gold passages, by case id. One that is named by its id alone has no text yet."""
    named = {case.id: _passages(case) for case in cases}
    if not any(named.values()):
        raise Refusal(f"No failed case names its gold passages. Add {FIELD} to their metadata.")
    return {case_id: Gold(passages) for case_id, passages in named.items() if passages}


def add_texts(gold: dict[str, Gold], corpus: Path | None) -> None:
    bare = [each for one in gold.values() for each in one.passages if not is_passage(each)]
    wanted = {str(passage["id"]) for passage in bare}
    if not wanted:
        return
    if corpus is None:
        raise Refusal(
            "The gold passages have no text. Name a file of passages as system.rag.corpus,"
            " or give each one as an id with its text."
        )
    found = _read_corpus(corpus, wanted)
    if absent := sorted(wanted - set(found)):
        raise Refusal(f"{corpus} lacks {len(absent):,} of the gold passages.", absent[:20])
    for passage in bare:
        passage.update(found[str(passage["id"])])


def _passages(case: CaseRecord) -> list[Passage]:
    named: Any = _spelled(case.metadata, FIELD).get(FIELD)
    if isinstance(named, str):
        # A spreadsheet's cell holds a JSON list, or ids with commas between them.
        if named.lstrip().startswith(("[", "{")):
            named = as_json(named)
        else:
            named = [part.strip() for part in named.split(",") if part.strip()]
    if named is None:
        return []
    entries = named if isinstance(named, list) else [named]
    passages = [dict(entry) if isinstance(entry, dict) else {"id": entry} for entry in entries]
    if not all(isinstance(passage.get("id"), str | int) for passage in passages):
        raise Refusal(f"Case {case.id}: {FIELD} must list ids, or objects with an id and a text.")
    return passages


def _spelled(record: dict[str, Any], *names: str) -> dict[str, Any]:
    """With a column such as "Gold passages" under our name for it."""
    ours = {name_key(name): name for name in names}
    return {ours.get(name_key(key), key): value for key, value in record.items()}


def _read_corpus(path: Path, wanted: set[str]) -> dict[str, Passage]:
    found = {}
    with opened(path) as stream, offering_no_options():
        records = read_records(stream, str(path), expect=("id", "text"))
        for row, written in records.rows:
            record = _spelled(written, "id", "text")
            if not is_passage(record):
                records.problems.add(row, "needs an id and a text")
            elif str(record["id"]) in wanted:
                found[str(record["id"])] = record
    records.problems.raise_if_any()
    return found
