"""The exports of other evaluation tools, one module a tool."""

from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any, BinaryIO

from secondread.app.errors import Refusal
from secondread.app.files import sources
from secondread.app.files.case_checks import CaseChecker, storage_fault
from secondread.app.files.cells import Problems, quoted
from secondread.app.files.exports import (
    deepeval,
    inspect_ai,
    lm_eval,
    openai_evals,
    promptfoo,
    promptfoo_checks,
)
from secondread.app.files.exports.common import Export
from secondread.app.files.exports.storable import make_storable
from secondread.app.files.import_options import TOOLS, ImportOptions
from secondread.app.files.records import RunRecord
from secondread.app.files.rows import listing
from secondread.app.wording import counted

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
_RIGHT_FILE = {
    "promptfoo": "Use the JSON that `promptfoo eval -o results.json` writes.",
    "inspect": "Use a log that was written with its samples, as .eval or .json.",
    "lm-eval": "Use a samples_*.jsonl file, which --log_samples writes.",
    "openai-evals": "Use the JSONL that oaieval writes to --record_path.",
    "deepeval": "Use the JSON of a test run, from the folder that DEEPEVAL_RESULTS_FOLDER names.",
}


def tool_of(first_record: dict[str, Any]) -> str | None:
    if "id" in first_record and "input" in first_record:
        return None
    # Its totals hold no case, but are the first file that people try.
    if {"results", "configs", "n-shot"} <= first_record.keys():
        return "lm-eval"
    return next((tool for tool, (knows, _) in _READERS.items() if knows(first_record)), None)


def tool_of_archive(stream: BinaryIO, filename: str) -> str | None:
    is_log = PurePath(filename).suffix.lower() == ".eval" and sources.is_archive(stream)
    return "inspect" if is_log else None


def read_export(
    tool: str, stream: BinaryIO, filename: str, options: ImportOptions
) -> list[RunRecord]:
    if tool not in _READERS:
        raise Refusal(f"{quoted(tool)} is not a known tool. The tools are: {', '.join(TOOLS)}.")
    if options.merge and tool != "inspect":
        raise Refusal(f"Only Inspect's epochs can be merged, and {filename} is {TOOLS[tool]}'s.")
    try:
        runs = list(_READERS[tool][1](Export(stream, filename, options)))
    # These files have no schema, so another shape shows as a failed look-up.
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "a field has another shape"
        message = f"{filename} is not an export of {TOOLS[tool]}: {cause}."
        raise Refusal(message, [_RIGHT_FILE[tool]]) from error
    checker = CaseChecker(options, Problems(filename, "case"))
    number = 0
    for run in runs:
        checker.start_run()
        _mend(run)
        for case in run.cases:
            number += 1
            checker.check(number, case)
    if not number:
        message = f"{filename} holds no cases of {TOOLS[tool]}, so there is nothing to import."
        raise Refusal(message, [_RIGHT_FILE[tool]])
    checker.finish()
    for run in runs:
        _point_out_own_code(run, tool)
    if len(runs) == 1:
        runs[0].variant = None
    return runs


def _point_out_own_code(run: RunRecord, tool: str) -> None:
    names = {
        name: None
        for case in run.cases
        for name, score in case.scores.items()
        if not score.deterministic and score.judge in (None, *promptfoo_checks.SCRIPT_JUDGES)
    }
    names.pop("success", None)
    if names:
        note = (
            f"{TOOLS[tool]} does not show whether a model scored {listing(names)}, so that counts "
            "as a judge's work. If code alone did, import again and declare it deterministic."
        )
        run.notes = [*run.notes, note]


def _mend(run: RunRecord) -> None:
    faulty = [case for case in run.cases if storage_fault(case)]
    for case in faulty:
        make_storable(case)
    if faulty:
        note = (
            f"In {counted(len(faulty), 'case')}, such as {quoted(faulty[0].id)}, what cannot be "
            "stored was replaced: NUL by ␀, half a character by \ufffd, and a huge number by text."
        )
        run.notes = [*run.notes, note]
