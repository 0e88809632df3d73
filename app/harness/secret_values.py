"""`${NAME}` in a configuration, and keeping what it stood for out of what is stored or shown."""

import json
import os
import re
from typing import Any
from urllib.parse import quote

from secondread.app.errors import Refusal

REFERENCE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
# A shell would fill these in. Sent as they stand, they would cost a run of refused calls.
NEAR_REFERENCE = re.compile(r"(^|\s)\$[A-Z_][A-Z0-9_]*($|/)|\$\{")
SECRET_NAME = re.compile(r"(^|[_-])(api)?(key|token|secret|password|authorization|cookie)$", re.I)
SECRET_KEYS = {"api_key", "base_url", "body", "env", "headers", "url"}
# These hold the user's prose or patterns, in which `${...}` means nothing to us.
VERBATIM_KEYS = {"pattern", "rubric", "value"}
# Replacing a shorter value, such as a port or a region, would garble innocent answers.
SHORTEST_IN_ANSWERS = 8
LONGEST_MESSAGE = 2000


class Secrets:
    def __init__(self) -> None:
        self._masks: dict[str, str] = {}
        self._in_messages: re.Pattern[str] | None = None
        self._in_answers: re.Pattern[str] | None = None
        # A callable reads its own keys from the environment, and may quote them in an exception.
        for name, value in os.environ.items():
            if SECRET_NAME.search(name) and len(value) >= SHORTEST_IN_ANSWERS:
                self.add(value, f"${{{name}}}")

    def add(self, value: str, mask: str = "[secret]") -> None:
        value = value.strip()
        in_json = json.dumps(value)[1:-1]
        in_address = (quote(value, safe, errors="replace") for safe in ("", "/"))
        for spelling in (value, in_json, in_json.replace("/", r"\/"), *in_address):
            if spelling:
                self._masks.setdefault(spelling, mask)
        self._in_messages = self._pattern(1)
        self._in_answers = self._pattern(SHORTEST_IN_ANSWERS)

    def expand(self, content: dict[str, Any], source: str) -> dict[str, Any]:
        """The settings with each `${NAME}` filled in from the environment."""
        unset: list[str] = []
        expanded: dict[str, Any] = self._expand(content, (), unset)
        if unset:
            raise Refusal(f"{source} needs environment variables that are not set.", unset)
        return expanded

    def message(self, text: str) -> str:
        """An error, a reason or a printed line. It is cut last, so that no half secret is left."""
        text = self._mask(self._in_messages, text).replace("\0", "\ufffd")
        return text if len(text) <= LONGEST_MESSAGE else f"{text[:LONGEST_MESSAGE]}… [cut]"

    def answer(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._mask(self._in_answers, value)
        if isinstance(value, list):
            return [self.answer(item) for item in value]
        if isinstance(value, dict):
            return {self.answer(key): self.answer(item) for key, item in value.items()}
        return value

    def _expand(self, node: Any, path: tuple[str, ...], unset: list[str]) -> Any:
        if isinstance(node, dict):
            return {key: self._expand(item, (*path, str(key)), unset) for key, item in node.items()}
        if isinstance(node, list):
            return [self._expand(item, (*path, str(i)), unset) for i, item in enumerate(node)]
        if not isinstance(node, str) or (path[0] == "evaluators" and path[-1] in VERBATIM_KEYS):
            return node
        names = REFERENCE.findall(node)
        for name in names:
            if not os.environ.get(name, "").strip():
                unset.append(f"{'.'.join(path)}: set {name}")
            elif SECRET_KEYS.intersection(path):
                self.add(os.environ[name], f"${{{name}}}")
        near = NEAR_REFERENCE.search(REFERENCE.sub("-", node))
        if near and SECRET_KEYS.intersection(path) and "body" not in path:
            unset.append(f"{'.'.join(path)}: write a variable exactly as ${{NAME}}")
        if not names and node.strip() and SECRET_NAME.search(path[-1]):
            # A key typed into the file itself. "Bearer abc" comes back from servers as "abc".
            self.add(node.split()[-1])
        return REFERENCE.sub(lambda found: os.environ.get(found[1], "").strip(), node)

    def _pattern(self, shortest: int) -> re.Pattern[str] | None:
        # Longest first, for one secret may hold another. A short one counts only as a whole word.
        choices = [
            re.escape(value) if len(value) >= 4 else rf"\b{re.escape(value)}\b"
            for value in sorted(self._masks, key=len, reverse=True)
            if len(value) >= shortest
        ]
        return re.compile("|".join(choices)) if choices else None

    def _mask(self, pattern: re.Pattern[str] | None, text: str) -> str:
        return pattern.sub(lambda found: self._masks[found[0]], text) if pattern else text
