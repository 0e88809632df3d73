"""Each route says what it takes and gives, and the OpenAPI description is built from that."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Literal

from flask import Blueprint, current_app
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from werkzeug.routing import Rule

from secondread.app.memory import remembered
from secondread.app.web.api.replies import Problem
from secondread.app.web.shared.access import Access, View, allow

bp = Blueprint("described", __name__)

_PARAMETER = re.compile(r"<(?:(\w+)(?:\((.*?)\))?:)?(\w+)>")
_SCHEMAS = "#/components/schemas/{model}"
_MODE: Literal["validation"] = "validation"


@dataclass(frozen=True)
class Description:
    gives: type[BaseModel] | None = None
    takes: type[BaseModel] | None = None
    # Name: meaning.
    query: Mapping[str, str] = field(default_factory=dict)
    status: int = 200
    takes_type: str = "application/json"
    gives_type: str = "application/json"


def describe(gives: type[BaseModel] | None = None, **details: Any) -> Callable[[View], View]:
    def declare(view: View) -> View:
        view.description = Description(gives, **details)  # type: ignore[attr-defined]
        return view

    return declare


@bp.get("/openapi.json")
@allow(Access.ANYONE)
@describe()
def openapi() -> dict[str, Any]:
    """This description."""
    return remembered("openapi", _description)


def _description() -> dict[str, Any]:
    routes = [rule for rule in current_app.url_map.iter_rules() if rule.endpoint.startswith("api.")]
    paths: dict[str, dict[str, Any]] = {}
    models: dict[type[BaseModel], None] = {Problem: None}
    for rule in routes:
        view: Any = current_app.view_functions[rule.endpoint]
        models |= dict.fromkeys(filter(None, [view.description.gives, view.description.takes]))
        for method in sorted((rule.methods or set()) - {"HEAD", "OPTIONS"}):
            path = paths.setdefault(_PARAMETER.sub(r"{\3}", rule.rule), {})
            path[method.lower()] = _operation(rule, method, view)
    references, schemas = models_json_schema([(m, _MODE) for m in models], ref_template=_SCHEMAS)
    for operation in (operation for path in paths.values() for operation in path.values()):
        for part in (operation.get("requestBody"), *operation["responses"].values()):
            for content in part["content"].values() if part else ():
                content["schema"] = (
                    references[content["schema"], _MODE] if content["schema"] else {}
                )
    return {
        "openapi": "3.1.0",
        "info": {"title": "Secondread", "version": version("secondread")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(rule: Rule, method: str, view: Any) -> dict[str, Any]:
    """Its schemas are still the models themselves."""
    about: Description = view.description
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": _path_schema(kind, choices)}
        for kind, choices, name in _PARAMETER.findall(rule.rule)
    ]
    in_query = [
        {"name": name, "in": "query", "description": meaning, "schema": {"type": "string"}}
        for name, meaning in about.query.items()
    ]
    operation = {
        "operationId": "_".join([method.lower(), *rule.endpoint.split(".")[1:]]),
        "summary": " ".join(view.__doc__.split()),
        "description": f"For {view.access}.",
        "parameters": in_path + in_query,
        "responses": {
            str(about.status): _body("Done.", about.gives_type, about.gives),
            "default": _body("Refused, or broken.", "application/json", Problem),
        },
    }
    if about.takes and method != "GET":
        operation["requestBody"] = {"required": True, **_body("", about.takes_type, about.takes)}
    if view.access == Access.ANYONE:
        operation["security"] = []
    return operation


def _body(description: str, media_type: str, model: type[BaseModel] | None) -> dict[str, Any]:
    return {"description": description, "content": {media_type: {"schema": model}}}


def _path_schema(kind: str, choices: str) -> dict[str, Any]:
    if kind == "any":
        return {"type": "string", "enum": choices.replace(",", " ").split()}
    return {"type": "integer" if kind == "int" else "string"}
