"""Writing a decision record as a file: JSON, or one HTML page that holds the same JSON."""

import json
from functools import cache
from typing import Any

from flask import Flask
from jinja2 import Template

from secondread import stats
from secondread.app.results.records.queue_settings import settings_from
from secondread.app.results.records.replay import policy_of
from secondread.app.results.records.schema import Record
from secondread.app.web.shared import assets, template_filters

BEFORE_JSON = '<script type="application/json" id="record">'
AFTER_JSON = "</script>"
# Of each sample. The JSON has them all.
CASES_LISTED = 2_000


@cache
def _template() -> Template:
    """From an app with no workspace: a record is written for a server, and read without one."""
    app = Flask("secondread.app", static_folder=None)
    template_filters.install(app)
    return app.jinja_env.get_template("records/page.html")


def as_json_text(record: Record) -> str:
    return json.dumps(record.as_json(), indent=1, allow_nan=False) + "\n"


def as_html(record: Record) -> str:
    # With every "<" escaped, no text in the record can end the script element.
    data = json.dumps(record.as_json(), separators=(",", ":")).replace("<", "\\u003c")
    style = (assets.FOLDER / "style.css").read_text(encoding="utf-8")
    return page_for(record, style).replace("</body>", f"{BEFORE_JSON}{data}{AFTER_JSON}\n</body>")


def page_for(record: Record, style: str) -> str:
    rules = [
        (result, _interval(result), rule.bar, evidence.bounds)
        for result, rule, evidence in zip(
            record.result["rules"], policy_of(record)[1], record.evidence, strict=True
        )
    ]
    questions = {sample.id: settings_from(sample).question for sample in record.samples}
    return _template().render(
        record=record, rules=rules, questions=questions, style=style, most=CASES_LISTED
    )


def _interval(rule: dict[str, Any]) -> stats.Interval:
    return stats.Interval(
        *(rule[k] for k in ("estimate", "lower", "upper", "confidence", "method"))
    )
