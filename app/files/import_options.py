"""What a user can say about a run file, by flags or on a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from secondread.app.files.cells import parse_number, quoted
from secondread.app.files.grades import Letters
from secondread.app.files.text_rows import Quotes

# The name that --from takes, and the tool's own.
TOOLS = {
    "promptfoo": "promptfoo",
    "inspect": "Inspect AI",
    "lm-eval": "lm-evaluation-harness",
    "openai-evals": "OpenAI evals",
    "deepeval": "DeepEval",
    "langfuse": "Langfuse",
    "otlp": "OpenTelemetry",
    "chat": "chat messages",
}


@dataclass(frozen=True)
class ImportOptions:
    tool: str | None = None
    encoding: str | None = None
    # A worksheet, or the key of a list in JSON.
    sheet: str | None = None
    quotes: Quotes | None = None
    # Our field to their column, such as {"input": "question", "score.correct": "grade"}.
    mapping: Mapping[str, str] = field(default_factory=dict)
    # Ids come from the inputs, even if a column looks like one of ids.
    make_ids: bool = False
    # These five are by criterion, and override what the file says.
    deterministic: Sequence[str] = ()
    scales: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    judges: Mapping[str, str] = field(default_factory=dict)
    judge_versions: Mapping[str, str] = field(default_factory=dict)
    grades: Mapping[str, Letters] = field(default_factory=dict)
    off_scale_missing: bool = False
    # The field whose value makes cases one group, or "none". Unset, the usual rule applies.
    group: str | None = None
    # A plain data set, whose cases need no answer.
    dataset: bool = False
    # One run of all an Inspect log's epochs.
    merge: bool = False
    # Data URLs and paths of images stay as they are written.
    images_as_text: bool = False


def parse_scale(written: object) -> tuple[float, float]:
    """From "1:5" or [1, 5]."""
    ends = written.split(":") if isinstance(written, str) else written
    if isinstance(ends, list | tuple) and len(ends) == 2:
        low, high = (parse_number(str(end)) for end in ends)
        if low < high:
            return low, high
    raise ValueError(f"{quoted(written)} is not a scale from low to high, such as 1:5")
