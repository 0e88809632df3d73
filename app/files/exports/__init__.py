"""The exports of other evaluation tools, one module a tool."""

from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any, BinaryIO

from app.errors import Refusal
from app.files import sources
from app.files.case_checks import CaseChecker
from app.files.cells import Problems, quoted
from app.files.exports import deepeval, inspect_ai, lm_eval, openai_evals, promptfoo
from app.files.exports.common import Export
from app.files.import_options import TOOLS, ImportOptions
from app.files.records import RunRecord

_READERS: dict[
    str, tuple[Callable[[dict[str, Any]], bool], Callable[[Export], Iterator[RunRecord]]]
]
_READERS = {
    "promptfoo": (promptfoo.recognises, promptfoo.read),
    "inspect": (inspect_ai.recognises, inspect_ai.read),
    "lm-eval": (lm_eval.recognises, lm_eval.read),
    "openai-evals": (openai_evals.recognises, openai_evals.read),
    "deepeval": (deepeval.recognises, deepeval.read),
}


def tool_of(first_record: dict[str, Any]) -> str | None:
    if "id" in first_record and "input" in first_record:
        return None
    return next((tool for tool, (knows, _) in _READERS.items() if knows(first_record)), None)


def tool_of_archive(stream: BinaryIO, filename: str) -> str | None:
    is_log = PurePath(filename).suffix.lower() == ".eval" and sources.is_archive(stream)
    return "inspect" if is_log else None


def read_export(
    tool: str, stream: BinaryIO, filename: str, options: ImportOptions
) -> list[RunRecord]:
    if tool not in _READERS:
        raise Refusal(f"{quoted(tool)} is not a known tool. The tools are: {', '.join(TOOLS)}.")
    try:
        runs = list(_READERS[tool][1](Export(stream, filename, options.encoding)))
    # These files have no schema, so another shape shows as a failed look-up.
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "a field has another shape"
        raise Refusal(f"{filename} is not an export of {TOOLS[tool]}: {cause}.") from error
    checker = CaseChecker(options, Problems(filename, "case"))
    number = 0
    for run in runs:
        checker.start_run()
        for case in run.cases:
            number += 1
            checker.check(number, case)
    if not number:
        raise Refusal(f"{filename} holds no cases of {TOOLS[tool]}, so there is nothing to import.")
    checker.finish()
    if len(runs) == 1:
        runs[0].variant = None
    return runs
