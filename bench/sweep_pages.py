"""Every address that can be read without a link or an id that only an action makes."""

from datetime import timedelta

from bench.sweep_requests import Sweep
from tests.support.routes import addresses, routes

MOST_REPEATS = 3
QUICK = timedelta(milliseconds=30)
QUERIES = {
    "runs.show": ["", "?text=nowhere", "?show=labelled", "?show=unscored&field=domain&value=b"],
    "api.runs.cases": ["", "?text=nowhere"],
    "comparisons.show": ["?baseline=old"],
    "api.gates.compare": ["?baseline=old"],
    "candidates.table": ["?baseline=old&run=new"],
    "api.gates.compare_candidates": ["?baseline=old&run=new"],
    "planning.chart": ["?rule=checked&queue=2"],
    "agreement.page": ["?queue=1", "?queue=2"],
    "queues.labels": ["", "?page=20"],
    "breakdowns.show": ["?field=domain"],
    "api.breakdowns.show": ["?field=domain"],
    "api.reasons.shares": ["", "?field=domain&value=c"],
    "reasons.show": ["", "?field=domain&value=b"],
}
ARGUMENTS = {
    "project": "default",
    "run": "new",
    "queue_id": [2, 1, 3, 5, 7],
    "criterion": "correct",
    "file_format": "csv",
    "account_id": 10,
    "filename": "style.css",
}
# Files, whose cost is rightly that of their rows. Only one queue's are fetched.
DOWNLOADS = ("exports.export", "api.queues.export")


def read_all(sweep: Sweep, who: str) -> None:
    for rule, method in routes(sweep.app, "GET"):
        found = addresses(sweep.app, rule, method, ARGUMENTS)
        if rule.endpoint in DOWNLOADS:
            found = [address for address in found if "/queues/2/" in address]
        for address in found:
            for query in QUERIES.get(rule.endpoint, [""]):
                _read_again_and_again(sweep, who, address + query)


def _read_again_and_again(sweep: Sweep, who: str, address: str) -> None:
    """Twice, and more often if it is slow. A file that the worker wrote is fetched once."""
    handed_over = len(sweep.handed_over)
    reply = sweep.send(who, "GET", address)
    is_a_file = "Content-Disposition" in reply.headers
    if not reply.ok or (is_a_file and len(sweep.handed_over) > handed_over):
        return
    for _ in range(MOST_REPEATS):
        if sweep.send(who, "GET", address).elapsed < QUICK:
            return
