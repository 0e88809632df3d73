"""OTLP's typed and flattened attributes as plain JSON."""

from typing import Any

Attributes = dict[str, Any]


def attributes_of(written: dict[str, Any], key: str = "attributes") -> Attributes:
    return {pair["key"]: value_of(pair.get("value")) for pair in written.get(key) or []}


def value_of(typed: dict[str, Any] | None) -> Any:
    kind, value = next(iter((typed or {}).items()), (None, None))
    if value is None:
        return None
    if kind == "arrayValue":
        return [value_of(entry) for entry in value.get("values") or []]
    if kind == "kvlistValue":
        return attributes_of(value, "values")
    return int(value) if kind == "intValue" else value


def listed(attributes: Attributes, prefix: str) -> list[Any]:
    """The list that is spread over `prefix.0.a.b`, `prefix.1.a.b` and so on."""
    tree: dict[str, Any] = {}
    start = f"{prefix}."
    for key, value in attributes.items():
        if key.startswith(start) and key[len(start) :][:1].isdecimal():
            *path, leaf = key.removeprefix(start).split(".")
            branch = tree
            for name in path:
                branch = branch.setdefault(name, {})
            branch[leaf] = value
    return list(_with_lists(tree))


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(map(str.isdecimal, tree)):
        return [_with_lists(tree[number]) for number in sorted(tree, key=int)]
    return {name: _with_lists(branch) for name, branch in tree.items()}
