"""A decision record as a file: JSON, or one HTML page that holds the same JSON."""

import json
from functools import cache
from typing import Any

from flask import Flask
from jinja2 import Template

from secondread import stats
from secondread.app.errors import Refusal
from secondread.app.results.records.queue_settings import settings_from
from secondread.app.results.records.replay import policy_of
from secondread.app.results.records.schema import Record
from secondread.app.results.records.verify import Verification, verify
from secondread.app.web.shared import assets, template_filters

_BEFORE_JSON = '<script type="application/json" id="record">'
_AFTER_JSON = "</script>"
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
    return _page(record, style).replace("</body>", f"{_BEFORE_JSON}{data}{_AFTER_JSON}\n</body>")


def _page(record: Record, style: str) -> str:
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


def verify_text(text: str, source: str) -> Verification:
    if not text.lstrip().startswith("<"):
        return verify(_parsed(text, source), source)
    before, marker, rest = text.partition(_BEFORE_JSON)
    if not marker:
        raise Refusal(f"{source} is not a decision record.")
    data, _, after = rest.partition(_AFTER_JSON)
    found = verify(_parsed(data, source), source)
    if not found.is_current:
        found.not_replayed.append(
            f"The page's own text, which Secondread {found.record.secondread} wrote: "
            "go by what is printed here."
        )
    elif not found.problems:
        same = _words(before + after) == _words(_page(found.record, ""))
        found.check("The page", [] if same else ["it does not show what its JSON holds"])
    return found


def _words(page: str) -> list[str]:
    """Without the stylesheet, and whatever became of the line ends."""
    head, _, rest = page.partition("<style>")
    return (head + rest.partition("</style>")[2]).split()


def _parsed(text: str, source: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"{source} is not a decision record: its JSON cannot be read ({error})."
        ) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A reader would see the first of two equal keys, and the replay the second."""
    content = dict(pairs)
    if len(content) < len(pairs):
        raise ValueError("an object has the same key twice")
    return content
