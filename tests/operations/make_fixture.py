"""`python -m tests.operations.make_fixture` keeps a workspace that later versions must open.

It writes the one of the current format. Those of released formats are never written again.
"""

import json
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from secondread.app import clock
from secondread.app.accounts.invitations import invite
from secondread.app.accounts.queries import find_account
from secondread.app.accounts.sessions import open_session
from secondread.app.accounts.tokens import issue_token
from secondread.app.backups.archive import back_up
from secondread.app.config import Config
from secondread.app.demo import fill
from secondread.app.errors import Refusal
from secondread.app.labels import record
from secondread.app.labels.assignment import claim_next
from secondread.app.models import (
    AddedReason,
    AttemptCount,
    Base,
    Case,
    LongRequest,
    ProviderIdentity,
    Queue,
    Role,
    Run,
    SentForm,
    migrations,
)
from secondread.app.queues.create import open_queue
from secondread.app.queues.draft import draft_queue
from secondread.app.queues.spec import QueueSpec
from secondread.app.results.gate.run_decision import gate, purpose_of
from secondread.app.results.heavy_statistics import compute_statistic
from secondread.app.results.policy.versions import stored_policy
from secondread.app.runs.diagnoses import charge_reruns
from secondread.app.runs.queries import find_run
from secondread.app.workspace import Workspace
from tests.support.team import PASSWORD

FOLDER = Path(__file__).with_name("workspaces")


def row_counts(session):
    return {
        name: session.scalar(select(func.count()).select_from(table))
        for name, table in Base.metadata.tables.items()
    }


def decision(session, run_id, baseline):
    run = session.get_one(Run, run_id)
    baseline = baseline and find_run(session, run.project, baseline)
    result = gate(session, stored_policy(session, run.project, purpose_of(baseline)), run, baseline)
    rules = {rule.id: [rule.decision, rule.reason] for rule in result.rules}
    estimates = {rule.id: rule.interval.estimate for rule in result.rules}
    return {"exit_code": result.exit_code, "rules": rules, "estimates": estimates}


def decisions(session):
    asked = [(run.id, None) for run in session.scalars(select(Run))]
    paired = select(Queue).where(Queue.baseline_id.is_not(None))
    asked += sorted({(queue.run_id, queue.baseline.name) for queue in session.scalars(paired)})
    for run_id, baseline in asked:
        try:
            yield {"run_id": run_id, "baseline": baseline, **decision(session, run_id, baseline)}
        except Refusal:
            # The project's policy is not for this run.
            continue


def add_what_the_demo_lacks(session):
    owner, run = find_account(session, "demo"), session.get_one(Run, 1)
    issue_token(session, owner, "ci")
    open_session(session, owner)
    invite(session, "new@example.org", Role.MEMBER, owner)
    charge_reruns(session, run, 3)
    session.add(AttemptCount(digest="0", count=1, expires_at=clock.now() + timedelta(minutes=15)))
    session.add(ProviderIdentity(issuer="https://id.example.org", subject="1", account_id=owner.id))
    session.add(SentForm(digest="0", expires_at=clock.now() + timedelta(days=1)))
    session.add(
        LongRequest(
            account_id=owner.id,
            title="Importing a run",
            request={},
            reply={},
            expires_at=clock.now() + timedelta(days=1),
        )
    )
    identity = session.get_one(Case, (run.id, 0)).identity
    session.add(
        AddedReason(
            project_id=run.project_id,
            identity=identity,
            criterion="correct",
            reason="Out of date",
            author_id=owner.id,
        )
    )
    settings = {"kind": "annotation", "criterion": "tidy", "reviewers": ["ana"]}
    spec = QueueSpec.model_validate({"run": run.name, "deadline": "2040-02-29", **settings})
    queue = open_queue(session, draft_queue(session, run.project, spec), owner)
    [ana] = queue.reviewers
    item = claim_next(session, ana)
    for value, revision in [("pass", False), ("fail", True), (None, True)]:
        entry = record.Entry(
            ana, item.id, {"tidy": value}, "Naïve 😀\tnote\n\\N", revision=revision
        )
        record.record(session, queue, [entry])
        session.commit()
    record.undo(session, ana)
    compute_statistic(session, "agreement", queue.id)
    session.commit()


def main():
    path = FOLDER / f"{migrations.known_revisions()[-1]}.backup"
    FOLDER.mkdir(exist_ok=True)
    with TemporaryDirectory() as home:
        workspace = Workspace(Config(Path(home)))
        fill(workspace, PASSWORD)
        with workspace.session() as session:
            add_what_the_demo_lacks(session)
            recorded = {"rows": row_counts(session), "decisions": list(decisions(session))}
        if empty := [name for name, rows in recorded["rows"].items() if not rows]:
            raise SystemExit(f"Give add_what_the_demo_lacks a record for: {', '.join(empty)}")
        back_up(workspace.config, path, overwrite=True)
    path.with_suffix(".json").write_text(json.dumps(recorded, indent=1) + "\n")
    print(f"Wrote {path} ({path.stat().st_size:,} bytes)")


if __name__ == "__main__":
    main()
