"""A configuration file, read and ready: its settings, its folder and its secrets."""

import hashlib
import json
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from secondread.app.errors import Refusal
from secondread.app.files.settings import read_settings_text, validate
from secondread.app.files.yaml_text import parse_yaml
from secondread.app.harness.config import AnyEvaluator, Config, RagSettings, SystemSettings
from secondread.app.harness.config_shorthand import spelled_out
from secondread.app.harness.image_supply import ImageSupply
from secondread.app.harness.secret_values import Secrets

# What may be put right between a stop and its resume.
ADJUSTABLE = ("corpus", "headers", "timeout_s")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Setup:
    path: Path
    config: Config
    secrets: Secrets
    # Takes each line that the user's code prints.
    show: Callable[[str], None]
    # Of the settings that shape answers, as they are written, so that no secret goes into it.
    system_digest: str
    # Digests of the user's source files by path, added as their functions are loaded.
    modules: dict[str, str] = field(default_factory=dict)
    images: ImageSupply = field(default_factory=ImageSupply)

    def with_images(self, images: ImageSupply) -> Self:
        return replace(self, images=images)

    @property
    def folder(self) -> Path:
        return self.path.absolute().parent

    @property
    def system(self) -> SystemSettings:
        assert self.config.system, "read without its system"
        return self.config.system

    @property
    def rag(self) -> RagSettings:
        if self.system.rag is None:
            raise Refusal(f"This needs a rag system, and the one in {self.path} is not.")
        return self.system.rag

    def evaluator(self, criterion: str) -> AnyEvaluator:
        known = {evaluator.criterion: evaluator for evaluator in self.config.evaluators}
        if criterion not in known:
            others = f" It has: {', '.join(known)}." if known else ""
            raise Refusal(f"{self.path} has no evaluator for '{criterion}'.{others}")
        return known[criterion]

    def locate(self, name: str) -> Path:
        return self.path.parent / Path(name).expanduser()


def read_setup(
    path: Path, show: Callable[[str], None] = print, *, with_system: bool = True
) -> Setup:
    """Read and check a configuration. Without the system, its secrets need not be set."""
    if not path.exists():
        raise Refusal(f"{path} does not exist. `secondread init` writes one to start from.")
    text = read_settings_text(path)
    try:
        parsed = parse_yaml(text, str(path))
    except Refusal as refusal:
        if "got '{'" in refusal.message:
            refusal.problems.append('Between braces or brackets, put "${NAME}" in quotes.')
        raise
    written = spelled_out(parsed, str(path))
    if not with_system:
        written.pop("system", None)
    secrets = Secrets()
    config = validate(Config, secrets.expand(written, str(path)), str(path))
    if with_system and config.system is None:
        raise Refusal(f"{path} names no system. Add one: callable, http or rag.")
    shaping = [_shaping(written.get("system"), ADJUSTABLE), _shaping(written.get("env", {}))]
    return Setup(
        path=path, config=config, secrets=secrets, show=show, system_digest=digest(shaping)
    )


def _shaping(node: Any, adjustable: Container[str] = ()) -> Any:
    if not isinstance(node, dict):
        return str(node)
    return {
        str(key): _shaping(item, () if key == "body" else adjustable)
        for key, item in node.items()
        if key not in adjustable
    }
