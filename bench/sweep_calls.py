"""The API's routes that write."""

from bench.sweep_requests import Sweep
from bench.sweep_workspace import POLICY, RUN, RUN_FILE, failed_case, filled_in

API = "/api/v1"
DIAGNOSIS = {
    "criterion": "correct",
    "intervention": "top-k",
    "change": "more passages",
    "left_out": 0,
    "assumptions": [],
    "findings": [{"case_id": f"c{n}", "factor": "ranked_out"} for n in range(200)],
}
CALLS = [
    ("POST", "/projects", {"name": "third"}),
    ("PATCH", "/projects/third", {"name": "fourth"}),
    ("DELETE", "/projects/fourth?confirm=true", None),
    ("PUT", "/projects/default/policies/release", {"policy": POLICY}),
    ("PUT", "/projects/default/reasons", {"reasons": ["wrong", "vague"]}),
    ("POST", f"{RUN}/gate", {"policy": POLICY}),
    ("POST", f"{RUN}/compare?baseline=old", {"policy": POLICY}),
    ("POST", "/projects/default/compare?baseline=old&run=new", {"policy": POLICY}),
    ("POST", f"{RUN}/reruns", {"cases": 1}),
    (
        "POST",
        "/executions/{execution}/cases",
        {"first": 0, "cases": [{"id": "1", "input": "Why?", "output": "Yes."}]},
    ),
    ("POST", "/executions/{execution}/end", {"state": "COMPLETE"}),
    ("PATCH", "/projects/default/runs/executed", {"name": "done"}),
    ("DELETE", "/projects/default/runs/done?confirm=true", None),
    (
        "POST",
        "/projects/default/queues",
        {"run": "new", "criterion": "correct", "sample": 50, "reviewers": ["mia"]},
    ),
    ("POST", "/projects/default/queues/needed", {"run": "bare", "reviewers": ["mia"]}),
    ("POST", f"{RUN}/diagnoses", DIAGNOSIS),
    ("POST", "/queues/3/extend", {"round": 2}),
    ("POST", "/queues/7/resume", {"budget": 5_000}),
    ("POST", "/queues/3/close", None),
    ("POST", "/erase", {"matching": "Question 73:", "confirm": True}),
    ("POST", "/anonymise", {"account": "reviewer3", "confirm": True}),
]


def call_all(sweep: Sweep, receiver: str) -> None:
    def call(method: str, address: str, body: object = None, who: str = "olive") -> dict:
        return sweep.do(who, method, API + address, json=body).json()

    item = call("POST", "/queues/6/next", who="mia")["case"]["item"]
    call("POST", "/queues/6/labels", {"item": item, "value": "fail"}, who="mia")
    call("POST", "/queues/6/undo", {"item": item}, who="mia")

    runs = f"{API}/projects/default/runs"
    sweep.do("olive", "POST", runs, data={"run": "sent"}, files={"file": RUN_FILE})
    sheet = filled_in(sweep.do("olive", "GET", f"{API}/queues/5/sheet.csv").content, rows=30)
    sweep.do("olive", "POST", f"{API}/queues/5/sheets", files={"file": sheet})

    webhooks = "/projects/default/webhooks"
    added = call("POST", webhooks, {"url": receiver})
    call("POST", f"{webhooks}/{added['id']}/test")
    call("DELETE", f"{webhooks}/{added['id']}")

    begun = call("POST", "/projects/default/executions", {"run": "executed", "cases": 1})
    for method, address, body in CALLS:
        call(method, address.format(**begun), body)
    call("POST", f"{RUN}/reasons", {"reason": "wrong", "cases": [failed_case(sweep.team)]})
