"""The pages and the JSON API."""

from importlib import import_module

from flask import Flask
from werkzeug.routing import IntegerConverter, Map

from secondread.app.accounts.sign_in_settings import sign_in_settings
from secondread.app.limits import LARGEST_INTEGER
from secondread.app.web.accounts import attempts, single_sign_on
from secondread.app.web.shared import (
    access,
    assets,
    context,
    errors,
    long_work,
    once,
    security,
    template_filters,
    turns,
)
from secondread.app.workspace import Workspace

BLUEPRINTS = [
    "accounts.own_account",
    "accounts.people",
    "accounts.sign_in",
    "accounts.single_sign_on",
    "api",
    "projects.overview",
    "projects.pages",
    "projects.policies",
    "projects.webhooks",
    "projects.removal",
    "queues.exports",
    "queues.form",
    "queues.keys",
    "queues.needed",
    "queues.pages",
    "queues.sheets",
    "results.agreement",
    "results.breakdowns",
    "results.candidates",
    "results.comparisons",
    "results.decisions",
    "results.judges",
    "results.plans",
    "results.reasons",
    "results.records",
    "review.resolver",
    "review.reviewer",
    "runs.data_sets",
    "runs.images",
    "runs.imports",
    "runs.pages",
    "server.erasure",
    "server.health",
    "server.mail",
    "server.progress",
    "server.quota",
]


class RowId(IntegerConverter):
    """A number too large for the database is no row's id, and so not found."""

    def __init__(self, url_map: Map) -> None:
        super().__init__(url_map, max=LARGEST_INTEGER)


def create_app(workspace: Workspace) -> Flask:
    app = Flask("secondread.app", static_folder=None)
    app.jinja_environment = template_filters.Templates
    app.url_map.converters["int"] = RowId
    app.json.sort_keys = False  # type: ignore[attr-defined]
    context.install(app, workspace)
    access.install(app)
    turns.install(app)
    security.install(app, workspace)
    app.before_request(access.enforce)
    once.install(app)
    attempts.install(app)
    single_sign_on.install(app, sign_in_settings(workspace.config))
    errors.install(app)
    template_filters.install(app)
    assets.install(app)
    for name in BLUEPRINTS:
        app.register_blueprint(import_module(f"secondread.app.web.{name}").bp)
    long_work.install(app)
    return app
