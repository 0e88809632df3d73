"""Agreement between reviewers, for every queue and question."""

from datetime import datetime
from typing import Any

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from secondread.app.models import Queue
from secondread.app.queues.queries import workspace_queues
from secondread.app.queues.settings import settings_of
from secondread.app.results.agreement.measures import MEASURE_NAMES
from secondread.app.results.heavy_statistics import latest_statistic, statistic
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, from_htmx, queue_at
from secondread.app.web.shared.forms import page_of, whole_number
from secondread.app.wording import timestamp

bp = Blueprint("agreement", __name__)
QUEUES_OFFERED = 200
QUEUES_A_PAGE = 20


@bp.get("/admin/iaa")
@allow(Access.ADMIN)
def page() -> ResponseReturnValue:
    wanted = request.accept_mimetypes.best_match(["text/html", "application/json"])
    if request.args.get("format") == "json" or wanted == "application/json":
        return as_json()
    queues = (
        db().scalars(workspace_queues().where(Queue.label_count > 0).limit(QUEUES_OFFERED)).all()
    )
    overlapping = [queue for queue in queues if settings_of(queue).most_due > 1]
    asked = whole_number("queue")
    queue = queue_at(asked) if asked else next(iter(overlapping or queues), None)
    report = report_of(queue) if queue else None
    earlier = report.get("earlier") if report else None
    return render_template(
        "agreement/_report.html" if from_htmx() else "agreement/page.html",
        queues=queues if queue is None or queue in queues else [queue, *queues],
        queue=queue,
        report=report,
        earlier=earlier,
        as_of=earlier and datetime.fromisoformat(earlier["computed_at"]),
        measure_names=MEASURE_NAMES,
    )


@bp.get("/admin/iaa.json")
@allow(Access.ADMIN)
def as_json() -> dict[str, Any]:
    if asked := whole_number("queue"):
        return {"queues": [report_of(queue_at(asked))], "next": None}
    queues = page_of(workspace_queues(), QUEUES_A_PAGE)
    return {"queues": [report_of(queue) for queue in queues.rows], "next": queues.next_url}


def report_of(queue: Queue) -> dict[str, Any]:
    """A queue's agreement report, as the viewer may see it.

    `status` is "ready", "pending" while the worker computes it, or "hidden" from the viewer.
    """
    about = {"id": queue.id, "name": queue.name, "project": queue.project.name}
    if blindfold().hides_queue(queue):
        return {**about, "status": "hidden", "reason": blindfold().reason, "questions": None}
    if (questions := statistic(db(), queue, "reliability")) is not None:
        return {**about, "status": "ready", "questions": questions}
    # A large queue changes faster than the worker computes for as long as people label it.
    last = latest_statistic(db(), queue, "reliability")
    earlier = last and {"computed_at": timestamp(last.computed_at), "questions": last.result}
    return {**about, "status": "pending", "questions": None, "earlier": earlier}
