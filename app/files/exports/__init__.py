"""The exports of other evaluation tools, one module a tool."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple

from secondread.app.errors import Refusal
from secondread.app.files import sources
from secondread.app.files.case_checks import CaseChecker, storage_fault
from secondread.app.files.case_ids import InputIds
from secondread.app.files.case_parts import UnreadableCall
from secondread.app.files.cells import Problems, quoted
from secondread.app.files.documents import read_records
from secondread.app.files.exports import (
    chat,
    deepeval,
    inspect_ai,
    langfuse,
    lm_eval,
    openai_evals,
    otlp,
    promptfoo,
    promptfoo_checks,
)
from secondread.app.files.exports.common import Export
from secondread.app.files.exports.storable import make_storable
from secondread.app.files.import_options import TOOLS, ImportOptions
from secondread.app.files.records import RunRecord
from secondread.app.files.rows import listing
from secondread.app.wording import counted


class _Reader(NamedTuple):
    recognises: Callable[[dict[str, Any]], bool]
    read: Callable[[Export], Iterator[RunRecord]]
    # What to tell someone who brought another of the tool's files.
    right_file: str


_READERS = {
    "promptfoo": _Reader(
        promptfoo.recognises,
        promptfoo.read,
        "Use the JSON that `promptfoo eval -o results.json` writes.",
    ),
    "inspect": _Reader(
        inspect_ai.recognises,
        inspect_ai.read,
        "Use a log that was written with its samples, as .eval or .json.",
    ),
    "lm-eval": _Reader(
        lm_eval.recognises, lm_eval.read, "Use a samples_*.jsonl file, which --log_samples writes."
    ),
    "openai-evals": _Reader(
        openai_evals.recognises,
        openai_evals.read,
        "Use the JSONL that oaieval writes to --record_path.",
    ),
    "deepeval": _Reader(
        deepeval.recognises,
        deepeval.read,
        "Use the JSON of a test run, from the folder that DEEPEVAL_RESULTS_FOLDER names.",
    ),
    "langfuse": _Reader(
        langfuse.recognises,
        langfuse.read,
        "Use an export of traces or observations, or a ZIP of it with that of scores.",
    ),
    "otlp": _Reader(
        otlp.recognises,
        otlp.read,
        "Use the JSON of an OTLP file exporter. Protobuf and console output are not read.",
    ),
    "chat": _Reader(
        chat.recognises,
        chat.read,
        'Each line must be like {"messages": [{"role": "user", "content": "…"}, …]}.',
    ),
}
# Their exports come as several files.
_ZIPPED = ("langfuse", "otlp")
_IN_TABLES = ("langfuse", "chat")


def tool_of(first_record: dict[str, Any], is_table: bool = False) -> str | None:
    # Only these come as tables, and Langfuse's rows have an id and an input as ours do.
    if is_table or ("id" in first_record and "input" in first_record):
        return next((tool for tool in _IN_TABLES if _READERS[tool].recognises(first_record)), None)
    # Its totals hold no case, but are the first file that people try.
    if {"results", "configs", "n-shot"} <= first_record.keys():
        return "lm-eval"
    return next((tool for tool in _READERS if _READERS[tool].recognises(first_record)), None)


def tool_of_archive(stream: BinaryIO, filename: str) -> str | None:
    suffix = PurePath(filename).suffix.lower()
    if suffix not in (".eval", ".zip") or not sources.is_archive(stream):
        return None
    if suffix == ".eval":
        return "inspect"
    # Whatever is wrong with another kind of ZIP is for its own reader to say.
    with suppress(Refusal):
        for member in Export(stream, filename, ImportOptions()).members():
            records = read_records(member.stream, member.filename, is_export=tool_of)
            tool = tool_of(records.first[0], records.is_table)
            return tool if tool in _ZIPPED else None
    return None


def read_export(
    tool: str, stream: BinaryIO, filename: str, options: ImportOptions
) -> list[RunRecord]:
    if tool not in _READERS:
        raise Refusal(f"{quoted(tool)} is not a known tool. The tools are: {', '.join(TOOLS)}.")
    if options.merge and tool != "inspect":
        raise Refusal(f"Only Inspect's epochs can be merged, and {filename} is {TOOLS[tool]}'s.")
    export = Export(stream, filename, options)
    try:
        runs = list(_READERS[tool].read(export))
    except UnreadableCall as error:
        raise Refusal(f"In {filename}, {error}.") from error
    # These files have no schema, so another shape shows as a failed look-up.
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "a field has another shape"
        message = f"{filename} is not an export of {TOOLS[tool]}: {cause}."
        raise Refusal(message, [_READERS[tool].right_file]) from error
    checker = CaseChecker(options, Problems(filename, "case"))
    number = 0
    for run in runs:
        checker.start_run()
        _mend(run)
        if options.make_ids:
            _make_ids(run)
        for case in run.cases:
            number += 1
            checker.check(number, case)
        run.notes = [*run.notes, *checker.notes]
    if not number:
        message = f"{filename} holds no cases of {TOOLS[tool]}, so there is nothing to import."
        raise Refusal(message, [*export.remarks.notes, _READERS[tool].right_file])
    checker.finish()
    # A chat's scores are in our own format, which says who gave them.
    if tool != "chat":
        for run in runs:
            _point_out_own_code(run, tool)
    runs[0].notes = [*runs[0].notes, *export.remarks.notes]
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


def _make_ids(run: RunRecord) -> None:
    """A trace's id is new each time, so only its input can pair it with another run's."""
    ids = InputIds()
    for case in run.cases:
        case.metadata["exported_id"] = case.id
        case.id = ids.make(case.input)
    run.notes = list(dict.fromkeys([*run.notes, ids.note]))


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
