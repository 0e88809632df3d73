"""YAML as people type and paste it. A fault is refused with its line, its cause and a remedy."""

import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from secondread.app.errors import Refusal

# What aliases may repeat, in characters. Each value counts as a short line, however empty it is.
MAX_REPEATED = 5_000_000
VALUE_WEIGHT = 50

NO_BREAK = "[\u00a0\u2007\u202f]"
# YAML takes these for letters, so they quietly become part of a key or a value.
MISPLACED_NO_BREAK = re.compile(rf"(?m)(?:^ *-?|:){NO_BREAK}|{NO_BREAK} *(?:#|\r?$)")
TAB_REMEDY = "there is a tab, which YAML does not allow here. Replace it with spaces"
NO_BREAK_REMEDY = (
    "there is a no-break space, which often comes from a web page or a word processor."
    " Replace it with an ordinary space"
)


class _Fault(Exception):
    def __init__(self, position: int, cause: str) -> None:
        self.position = position
        self.cause = cause


class _Checker:
    """Visits each node once, before an alias or a merge can multiply it."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._sizes: dict[int, int | None] = {}
        self._repeated = 0

    def size(self, node: Node) -> int:
        if id(node) in self._sizes:
            return self._repeat(node)
        self._sizes[id(node)] = None
        if isinstance(node, ScalarNode):
            self._check_scalar(node)
            size = len(node.value)
        elif isinstance(node, MappingNode):
            size = sum(self.size(key) + self.size(value) for key, value in node.value)
        else:
            size = sum(map(self.size, node.value))
        size += VALUE_WEIGHT
        self._sizes[id(node)] = size
        return size

    def _repeat(self, node: Node) -> int:
        size = self._sizes[id(node)]
        position = node.start_mark.index
        if size is None:
            raise _Fault(position, "this anchor contains itself. Remove the alias inside it")
        self._repeated += size
        if self._repeated > MAX_REPEATED:
            raise _Fault(position, "aliases repeat this past the limit of 5 MB. Use fewer of them")
        return size

    def _check_scalar(self, node: ScalarNode) -> None:
        start = node.start_mark.index
        unquoted = "" if node.style else self._text[start : node.end_mark.index]
        if found := MISPLACED_NO_BREAK.search(unquoted):
            raise _Fault(start + found.start(), NO_BREAK_REMEDY)
        # SQLite would take a NUL that PostgreSQL cannot, and the workspace could then never move.
        if "\0" in node.value:
            raise _Fault(start, "a NUL (\\0) cannot be stored. Remove it, or use single quotes")
        if str(node.tag).endswith(":binary"):
            raise _Fault(start, "settings cannot hold binary data. Write it as text")
        try:
            # JSON writes an emoji as two escapes, which the parser leaves apart.
            node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            cause = "an escape such as \\ud83d is half of a character. Type the character itself"
            raise _Fault(start, cause) from None


def parse_yaml(text: str, source: str) -> dict[str, Any]:
    try:
        content = _load(text)
    except _Fault as fault:
        line = text.count("\n", 0, fault.position) + 1
        raise Refusal(f"{source}, line {line}: {fault.cause}.") from fault
    except RecursionError as error:
        raise Refusal(f"{source} is nested too deeply.") from error
    # A tag or a directive that does not fit its value gets no error of the parser's own.
    except (
        YAMLError,
        ArithmeticError,
        AssertionError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise Refusal(f"{source} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise Refusal(f"{source} must hold settings as 'key: value' lines.")
    return content


def _load(text: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    try:
        if (root := yaml.compose(text)) is None:
            return None
        _Checker(text).size(root)
        return SafeConstructor(loader=yaml).construct_document(root)
    except ReaderError as error:
        cause = f"there is a control character (U+{error.character:04X}). Remove it"
        raise _Fault(error.position, f"{cause}, and save the file as UTF-8") from error
    except MarkedYAMLError as error:
        raise _explained(error, text) from error


def _explained(error: MarkedYAMLError, text: str) -> _Fault:
    marks = [mark.index for mark in (error.problem_mark, error.context_mark) if mark] or [0]
    position = marks[0]
    if text[position : position + 1] == "\t":
        return _Fault(position, TAB_REMEDY)
    if text.startswith("```", position):
        return _Fault(position, "this is Markdown's code fence, and not YAML. Remove the ``` lines")
    # The parser stumbles on the line with the no-break space, or on the next that is not blank.
    before = text[: text.rfind("\n", 0, min(marks)) + 1].rstrip("\r\n ")
    start = before.rfind("\n") + 1
    end = (text + "\n").index("\n", position)
    if found := MISPLACED_NO_BREAK.search(text, start, end):
        return _Fault(found.start(), NO_BREAK_REMEDY)
    # After a duplicate key the parser quotes both values, which may be secrets.
    return _Fault(position, str(error.problem).partition(" with value ")[0])
