"""The JSON API. Each module here has a blueprint, which is nested under /api/v1."""

from importlib import import_module

from flask import Blueprint

MODULES = [
    "openapi",
    "breakdowns",
    "executions",
    "gates",
    "labels",
    "projects",
    "queues",
    "reasons",
    "removal",
    "runs",
    "sheets",
    "webhooks",
]

bp = Blueprint("api", __name__, url_prefix="/api/v1")
for name in MODULES:
    bp.register_blueprint(import_module(f"secondread.app.web.api.{name}").bp)
