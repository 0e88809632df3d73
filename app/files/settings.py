"""YAML settings (policies, queue files, run configurations) read into pydantic models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from app.errors import Refusal

MAX_SETTINGS_BYTES = 5_000_000

Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    """A mistyped key is an error: ignoring it would quietly change what the file means."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class _StorableText(SafeConstructor):
    """SQLite would take a NUL that PostgreSQL cannot, and the workspace could then never move."""

    def construct_scalar(self, node: Any) -> Any:
        if "\0" in (text := super().construct_scalar(node)):
            raise ConstructorError(problem="a NUL cannot be stored", problem_mark=node.start_mark)
        return text


def read_settings_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_SETTINGS_BYTES:
            raise Refusal(f"{path} is larger than the limit of 5 MB for a settings file.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def parse_yaml(text: str, source: str) -> dict[str, Any]:
    try:
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _StorableText
        content = yaml.load(text)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Refusal(f"{source}{line}: {error.problem}.") from error
    except (YAMLError, ValueError, RecursionError) as error:
        raise Refusal(f"{source} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise Refusal(f"{source} must hold settings as 'key: value' lines.")
    return content


def validate(model: type[Model], content: Mapping[str, Any], source: str) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        problems = [_describe(problem) for problem in error.errors()]
        raise Refusal(f"{source} cannot be used.", problems) from error


def parse_settings(model: type[Model], text: str, source: str) -> Model:
    return validate(model, parse_yaml(text, source), source)


def _describe(problem: Mapping[str, Any]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
    key = "".join(steps).lstrip(".")
    cause = {"extra_forbidden": "unknown key", "missing": "this key is required"}.get(
        problem["type"], problem["msg"].removeprefix("Value error, ")
    )
    return f"{key}: {cause}" if key else str(cause)
