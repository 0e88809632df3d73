"""The user's own source files behind a run, so that a change to them can be noticed."""

import ast
import os
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path


def module_digests(loaded: Iterable[str], roots: Iterable[str], folder: Path) -> dict[str, str]:
    """A digest of each loaded file and of all that it may import later, by path from `folder`.

    `roots` are the user's own entries on the import path.
    """
    searched = [Path(root) for root in roots]
    waiting = [Path(file) for file in loaded]
    digests: dict[str, str] = {}
    while waiting:
        path = waiting.pop()
        name = os.path.relpath(path, folder.resolve())
        if name not in digests and path.is_file():
            # A checkout on another machine may have other line ends.
            source = path.read_bytes().replace(b"\r\n", b"\n")
            digests[name] = sha256(source).hexdigest()[:12]
            waiting += _imported_files(path, source, searched)
    return digests


def _imported_files(path: Path, source: bytes, roots: Sequence[Path]) -> Iterator[Path]:
    """Every file that an import statement could mean, also one inside a function."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        # A compiled module, or one for a newer interpreter than ours.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _files_along(alias.name, roots)
        elif isinstance(node, ast.ImportFrom):
            bases = path.parents[node.level - 1 : node.level] if node.level else roots
            for alias in node.names:
                yield from _files_along(f"{node.module or ''}.{alias.name}".lstrip("."), bases)


def _files_along(module: str, roots: Sequence[Path]) -> Iterator[Path]:
    for folder in roots:
        for part in module.split("."):
            yield folder / f"{part}.py"
            folder = folder / part
            yield folder / "__init__.py"
