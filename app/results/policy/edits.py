"""Changing a policy's text in place, so that its comments and layout stay as they were typed."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from secondread.app.errors import Refusal
from secondread.app.files.yaml_text import parse_yaml

SOURCE = "The policy"


def flow(value: Any) -> str:
    """As YAML on one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{flow(key)}: {flow(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, float):
        return f"{value:.12g}"
    is_word = isinstance(value, str) and re.fullmatch(r"[^\W\d_][\w-]*", value)
    if is_word and value.lower() not in ("true", "false", "null"):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def with_setting(text: str, key: str, value: Any, within: tuple[str, int] | None = None) -> str:
    """Set a key of the policy, or of the entry that has this place `within` a list."""
    expected = settings = parse_yaml(text, SOURCE)
    node = _root(text)
    if within:
        settings = expected[within[0]][within[1]]
        node = _entries(node, within[0]).value[within[1]]
    settings[key] = value
    if old := _value_of(node, key):
        changed = text[: old.start_mark.index] + flow(value) + text[old.end_mark.index :]
    else:
        changed = _with_key(text, node, f"{key}: {flow(value)}")
    return _checked(changed, expected, f"Type in {key}: {flow(value)}")


def with_entry(text: str, key: str, entry: Mapping[str, Any]) -> str:
    """With one more entry at the end of the list under `key`."""
    content = parse_yaml(text, SOURCE)
    entries = content.get(key) or []
    if not isinstance(entries, list):
        raise Refusal(f"{SOURCE}: {key} must be a list.")
    root = _root(text)
    node = _value_of(root, key)
    line = flow(entry)
    as_list = f" [{line}]" if root.flow_style else f"\n{_indent(root)}  - {line}"
    if node is None:
        changed = _with_key(text, root, f"{key}:{as_list}")
    elif not (isinstance(node, SequenceNode) and entries):
        name = next(name for name, value in root.value if value is node)
        start = text.index(":", name.end_mark.index) + 1
        is_blank = node.start_mark.index == node.end_mark.index
        changed = text[:start] + as_list + text[start if is_blank else node.end_mark.index :]
    elif node.flow_style:
        end = _end_of(node.value[-1])
        changed = f"{text[:end]}, {line}{text[end:]}"
    else:
        changed = _with_line(text, node, f"{_indent(node)}- {line}")
    return _checked(changed, content | {key: [*entries, entry]}, f"Type in {line} under {key}")


def without_entry(text: str, key: str, index: int) -> str:
    """Comments on the entry's own lines go with it."""
    expected = parse_yaml(text, SOURCE)
    del expected[key][index]
    node = _entries(_root(text), key)
    start = node.value[index].start_mark.index
    end = _end_of(node.value[index])
    if not node.flow_style:
        start = text.rfind("\n", 0, start)
        end = _end_of_line(text, end)
        expected[key] = expected[key] or None
    elif comma := re.match(r"\s*,", text[end:]):
        end += comma.end()
    return _checked(text[:start] + text[end:], expected, "Delete it from the text")


def with_where_values(text: str, change: Callable[[str], str]) -> str:
    """With `change` made to each value that a rule's `where` names."""
    # By place, for an alias repeats its anchor's node. From the end, so that places stay true.
    values = {node.start_mark.index: node for node in _where_values(_root(text))}
    for start, node in sorted(values.items(), reverse=True):
        written = text[start : node.end_mark.index]
        if (new := change(node.value.strip())) != node.value.strip():
            anchor = f"&{node.anchor} " if node.anchor else ""
            line_end = written[len(written.rstrip()) :]
            text = text[:start] + anchor + flow(new) + line_end + text[node.end_mark.index :]
    return text


def _where_values(node: Node, *, inside: bool = False) -> Iterator[ScalarNode]:
    if isinstance(node, MappingNode):
        for name, value in node.value:
            yield from _where_values(value, inside=inside or name.value == "where")
    elif isinstance(node, SequenceNode):
        for value in node.value:
            yield from _where_values(value, inside=inside)
    elif inside and isinstance(node, ScalarNode):
        yield node


def _entries(root: MappingNode, key: str) -> SequenceNode:
    node = _value_of(root, key)
    if not isinstance(node, SequenceNode):
        raise Refusal(f"{SOURCE} has no {key} of its own to change. Edit the text.")
    return node


def _root(text: str) -> MappingNode:
    root: MappingNode = YAML(typ="safe", pure=True).compose(text)
    return root


def _value_of(root: MappingNode, key: str) -> Node | None:
    return next((value for name, value in root.value if name.value == key), None)


def _indent(node: Node) -> str:
    column: int = node.start_mark.column
    return " " * column


def _with_key(text: str, root: MappingNode, setting: str) -> str:
    if not root.flow_style:
        return _with_line(text, root, _indent(root) + setting)
    start = root.start_mark.index + 1
    return f"{text[:start]}{setting}, {text[start:]}"


def _with_line(text: str, after: Node, line: str) -> str:
    end = _end_of_line(text, _end_of(after))
    return f"{text[:end]}\n{line}{text[end:]}"


def _end_of_line(text: str, end: int) -> int:
    return (text + "\n").index("\n", end - 1)


def _end_of(node: Node) -> int:
    """A block's own end lies past the comments that follow it, so this is its last value's."""
    if isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
        return int(node.end_mark.index)
    return _end_of(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])


def _checked(changed: str, expected: dict[str, Any], remedy: str) -> str:
    """Anchors and tags can make a change in one place mean something else."""
    try:
        if parse_yaml(changed, SOURCE) == expected:
            return changed
    except Refusal:
        pass
    raise Refusal(f"{SOURCE} is laid out in a way that cannot be changed for you. {remedy}.")
