"""JSON read one record at a time, from JSONL or an array, each with the line that it starts on."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any, BinaryIO

import orjson

from secondread.app.errors import Refusal
from secondread.app.files import sources
from secondread.app.files.cells import Problems
from secondread.app.remedies import remedy

_CHUNK = 262_144
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")
_NUMPY_GAP = re.compile(r"""['"]\s+['"]""")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_TOO_MANY_PARTS = "has a record over the limit of a million objects and lists"
_TOO_DEEP = "is nested too deeply"
# Unlike orjson, this one reads the NaN that Python writes, so that it can be named or left out.
_DECODER = json.JSONDecoder()


def is_json(stream: BinaryIO, filename: str, encoding: str | None) -> bool:
    if sources.is_archive(stream):
        return False
    suffix = PurePath(filename).suffix.lower()
    if suffix in ("", ".txt", ".log"):
        return _first_line(stream, filename, encoding).startswith(("{", "["))
    return suffix in (".json", ".jsonl", ".ndjson")


def json_records(
    stream: BinaryIO, problems: Problems, encoding: str | None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Every object of the file. What is not one goes to `problems`, which the caller raises."""
    filename = problems.filename
    first = _first_line(stream, filename, encoding)
    may_span_lines = first.startswith("{") or filename.lower().endswith(".json")
    if first.startswith("[") or (may_span_lines and not first.endswith("}")):
        values = _scanned(_chunks(stream, filename, encoding), problems, first.startswith("["))
    else:
        values = _line_by_line(sources.text_lines(stream, filename, encoding), problems)
    for line, value in values:
        if type(value) is dict:
            yield line, value
        else:
            problems.add(line, "is not a JSON object, in { and }")


def json_document(text: str | bytes, filename: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise Refusal(f"{filename}, line {error.lineno} {_invalid(error)}.") from error
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{filename} {_invalid(error)}.") from error


def whole_text(stream: BinaryIO, filename: str, encoding: str | None) -> str:
    return "".join(_chunks(stream, filename, encoding))


def has_too_many_parts(text: str) -> bool:
    """Whether parsing this as JSON would take too much memory."""

    def is_over(part: str) -> bool:
        return part.count("{") + part.count("[") > sources.MAX_RECORD_PARTS

    return is_over(text) and is_over(_STRING.sub("", text))


def written_out(value: Any) -> Any:
    """The list or object in a text: JSON, or Python's quotes as pandas writes. Else the value."""
    text = value.strip() if isinstance(value, str) else ""
    if not text.startswith(("[", "{")) or has_too_many_parts(text):
        return value
    with suppress(orjson.JSONDecodeError):
        content = orjson.loads(text)
        is_citation = isinstance(content, list) and any(type(one) is int for one in content)
        return value if is_citation else content
    # NumPy parts its texts with no comma, and Python would join them into one.
    if text.startswith(("['", '["', "[{'", "{'")) and not _NUMPY_GAP.search(text):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return orjson.loads(orjson.dumps(ast.literal_eval(text)))
    return value


def _invalid(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        if error.doc.startswith("```", error.pos):
            return "is Markdown's code fence, and not JSON. Remove the ``` lines"
        if error.doc.startswith(("//", "/*", "#"), error.pos):
            return "has a comment, which JSON does not allow. Remove it"
        if (
            error.doc.startswith(("}", "]"), error.pos)
            and error.doc[: error.pos].rstrip()[-1:] == ","
        ):
            return f"has a comma with nothing after it, before column {error.colno}. Remove it"
        return f"is not valid JSON: {error.msg.removesuffix(' at').lower()} at column {error.colno}"
    return _TOO_DEEP if isinstance(error, RecursionError) else "is not valid JSON"


def _first_line(stream: BinaryIO, filename: str, encoding: str | None) -> str:
    pieces = sources.text_pieces(stream, filename, encoding, _CHUNK)
    return next(filter(None, map(str.strip, pieces)), "")


def _chunks(stream: BinaryIO, filename: str, encoding: str | None) -> Iterator[str]:
    held = []
    size = 0
    for piece in sources.text_pieces(stream, filename, encoding, _CHUNK):
        held.append(piece)
        size += len(piece)
        if size >= _CHUNK:
            yield "".join(held)
            held = []
            size = 0
    yield "".join(held)


def _line_by_line(lines: Iterator[str], problems: Problems) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if len(line) > sources.MAX_RECORD_PARTS and has_too_many_parts(line):
            problems.add(number, _TOO_MANY_PARTS)
            continue
        try:
            yield number, orjson.loads(line)
        except orjson.JSONDecodeError:
            # Files that were joined end to end have a byte-order mark in the middle.
            if text := line.strip().removeprefix("\ufeff").removesuffix(","):
                try:
                    yield number, _DECODER.decode(text)
                except (ValueError, RecursionError) as error:
                    problems.add(number, _invalid(error))


def _scanned(
    chunks: Iterator[str], problems: Problems, in_array: bool
) -> Iterator[tuple[int, Any]]:
    """Values that may span lines. Nothing after a fault can be trusted, so reading stops there."""
    text = ""
    at = 0
    line = 1
    is_open = False
    while True:
        gap = _BETWEEN_RECORDS.match(text, at)
        start = gap.end() if gap else at
        line += text.count("\n", at, start)
        at = start
        if in_array and text.startswith("]" if is_open else "[", at):
            at += 1
            is_open = not is_open
            continue
        try:
            value, end = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            cut_short = isinstance(error, json.JSONDecodeError) and (
                error.pos > len(text) - 20 or error.msg.startswith("Unterminated")
            )
            if cut_short and len(text) - at > sources.MAX_RECORD_CHARACTERS:
                cause = "starts a record over the limit of 20 million characters"
                how = remedy(command="(--from)", page="under Exported by")
                problems.add(line, f"{cause}. If this is a tool's export, name the tool {how}")
            elif cut_short and has_too_many_parts(text[at:]):
                problems.add(line, _TOO_MANY_PARTS)
            elif cut_short and (more := _at_least(len(text) - at, chunks)):
                text = text[at:] + more
                at = 0
                continue
            elif at < len(text):
                line += text.count("\n", at, getattr(error, "pos", at))
                problems.add(line, _invalid(error))
            elif is_open:
                problems.add(line, "the file ends before the array's closing ], so it is cut short")
            return
        yield line, value
        line += text.count("\n", at, end)
        at = end


def _at_least(size: int, chunks: Iterator[str]) -> str:
    """Doubling the text at each try keeps the time for a long record linear."""
    return "".join(next(chunks, "") for _ in range(1 + size // _CHUNK))
