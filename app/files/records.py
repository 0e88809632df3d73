"""A run as every reader and the harness hand it to storage."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

# The column of a saved data set that is read as the context with no mapping, unlike "context".
SAVED_CONTEXT = "saved_context"


@dataclass(slots=True)
class ScoreRecord:
    # True and False are pass and fail, a float is a numeric score, and None is missing.
    value: bool | float | None
    judge: str | None = None
    judge_version: str | None = None
    reason: str | None = None
    deterministic: bool = False
    scale: tuple[float, float] | None = None


@dataclass(slots=True)
class CaseRecord:
    """`input`, `output` and `expected` are text, JSON or chat messages.

    An `output` of None is no answer, and an empty string is an answer.
    """

    id: str
    input: Any
    output: Any = None
    expected: Any = None
    error: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, ScoreRecord] = field(default_factory=dict)
    # Cases that share a group are not independent: turns of one chat, or repeats of one question.
    group: str | None = None
    # What the system was given to answer from, and the tool calls that it made.
    # They are stored in the shapes of `case_parts`.
    context: Any = None
    steps: Any = None


@dataclass(slots=True)
class RunRecord:
    """One run of a file. `cases` may be lazy, and may raise a Refusal as it is read."""

    cases: Iterable[CaseRecord]
    status: str = "COMPLETE"
    # Tells apart the runs of a file that holds several, such as one per provider or epoch.
    variant: str | None = None
    # Sentences on what was left out, made up or chosen. Complete once the cases have been read.
    notes: list[str] = field(default_factory=list)
    # A tool's export has fixed fields, and no columns to name or map.
    from_tool: bool = False
