"""The hashes by which a case is found again in another run."""

from collections.abc import Iterable
from hashlib import blake2b, sha256
from typing import Any

import orjson

from secondread.app.files.records import CaseRecord

HASH_COLUMNS = ("identity", "fingerprint", "input_fingerprint", "question_fingerprint")

# An import hashes every case twice. Copying a hash, and seeking one byte, are the quick ways.
_EMPTY_HASH = blake2b(digest_size=8)
_BACKSLASH = ord("\\")


def hashes_of(record: CaseRecord, answered: bool) -> tuple[int, int, int, int]:
    """The values of a case's `HASH_COLUMNS`."""
    fingerprint = _hash([record.id, record.input, record.output if answered else None])
    of_input = _hash(record.input)
    # Joining hashes by exclusive or spares a second pass over a long input and answer.
    of_expected = 0 if record.expected is None else _hash({"expected": record.expected})
    identity = fingerprint ^ of_expected
    if record.context or record.steps:
        identity ^= _hash({"context": record.context or None, "steps": record.steps or None})
    return identity, fingerprint, of_input, of_input ^ of_expected


def answer_hash(input_fingerprint: int, output: Any) -> int:
    """Of an input and its answer, under any id."""
    return _hash([input_fingerprint, output])


def digest_of(parts: Iterable[Any]) -> str:
    """Of hashes, groups of them or case ids, whatever their order.

    Metadata is no part of a case's identity, so a segment is known by the ids of its cases.
    """
    return sha256(orjson.dumps(sorted(parts))).hexdigest()


def _hash(content: Any) -> int:
    canonical = orjson.dumps(content, option=orjson.OPT_SORT_KEYS)
    # Saving a file on Windows changes its line ends, and not its answers.
    if _BACKSLASH in canonical:
        canonical = canonical.replace(rb"\r\n", rb"\n")
    hashed = _EMPTY_HASH.copy()
    hashed.update(canonical)
    return int.from_bytes(hashed.digest(), signed=True)


# The `input_fingerprint` of a case that has none.
NO_INPUT = _hash(None)
