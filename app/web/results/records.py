"""Downloading a decision record."""

from io import BytesIO

from flask import Blueprint, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.utils import secure_filename

from secondread.app.models import Run
from secondread.app.results.gate.run_decision import gather_all, purpose_of
from secondread.app.results.records.create import hides_record, make_record, samples_in
from secondread.app.runs.suite import Suite
from secondread.app.web.results.decisions import policy_in_hand
from secondread.app.web.results.record_file import as_html, as_json_text
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at
from secondread.app.web.shared.long_work import long_if

bp = Blueprint("records", __name__, url_prefix="/projects/<project>/runs/<run>")


@bp.app_template_global()
def may_see_record(run: Run, baseline: Run | None) -> bool:
    if not blindfold():
        return True
    source = policy_in_hand(run, baseline)
    suite = Suite(run, baseline)
    policy = source.parse(purpose_of(baseline))
    gathered = gather_all(db(), policy, source.source, suite, with_local=False)
    return not hides_record(blindfold(), suite, samples_in(db(), gathered))


@bp.get("/record.<any(html, json):kind>")
@allow(Access.ADMIN)
@long_if(sizes.reads_large_run, "Making the record")
def download(project: str, run: str, kind: str) -> ResponseReturnValue:
    found = run_at(project, run)
    other = request.args.get("baseline")
    baseline = run_at(project, other) if other else None
    record = make_record(
        db(), policy_in_hand(found, baseline), found, baseline, blindfold=blindfold()
    )
    text = as_html(record) if kind == "html" else as_json_text(record)
    name = secure_filename(f"decision {run}{' against ' + other if other else ''}.{kind}")
    return send_file(BytesIO(text.encode()), as_attachment=True, download_name=name)
