"""YAML settings (policies, queue files, run configurations) read into pydantic models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from secondread.app.errors import Refusal
from secondread.app.files.yaml_text import parse_yaml

MAX_SETTINGS_BYTES = 5_000_000

Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    """The base of all settings that people write.

    A mistyped key is an error: ignoring it would quietly change what the file means.
    """

    # A command reads few of the models that it imports, so each is built when it is first used.
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


def read_settings_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_SETTINGS_BYTES:
            raise Refusal(f"{path} is larger than the limit of 5 MB for a settings file.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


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
