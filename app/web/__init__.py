"""The pages and the JSON API."""

from importlib import import_module

from flask import Flask
from werkzeug.routing import IntegerConverter, Map

from app.web import access, assets, attempts, context, errors, filters, once, security
from app.workspace import Workspace

BLUEPRINTS = [
    "account",
    "adjudication",
    "agreement",
    "api",
    "comparisons",
    "decisions",
    "exports",
    "imports",
    "health",
    "judges",
    "keys",
    "mail",
    "people",
    "planning",
    "policies",
    "projects",
    "queue_form",
    "queues",
    "quota",
    "records",
    "reviewer",
    "runs",
    "sheets",
    "sign_in",
]


class RowId(IntegerConverter):
    """A number too large for the database is no row's id, and so not found."""

    def __init__(self, url_map: Map) -> None:
        super().__init__(url_map, max=2**31 - 1)


def create_app(workspace: Workspace) -> Flask:
    app = Flask("app", static_folder=None)
    app.url_map.converters["int"] = RowId
    app.json.sort_keys = False  # type: ignore[attr-defined]
    context.install(app, workspace)
    access.install(app)
    security.install(app, workspace)
    app.before_request(access.enforce)
    once.install(app)
    attempts.install(app)
    errors.install(app)
    filters.install(app)
    assets.install(app)
    for name in BLUEPRINTS:
        app.register_blueprint(import_module(f"app.web.{name}").bp)
    return app
