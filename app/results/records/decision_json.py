"""A decision as the API and the commands give it."""

from typing import Any

from sqlalchemy.orm import Session

from secondread.app.models import Run
from secondread.app.queues.blindfold import Blindfold
from secondread.app.results.gate.run_decision import gate
from secondread.app.results.policy.versions import PolicyText
from secondread.app.runs.suite import Suite


def decision_json(
    session: Session,
    policy: PolicyText,
    run: Run,
    baseline: Run | None,
    with_record: bool,
    *,
    with_local: bool = False,
    blindfold: Blindfold | None = None,
) -> dict[str, Any]:
    """`with_record` adds the record under "record": null if there is no decision."""
    if with_record and not Suite(run, baseline).unfinished:
        # Imported here, for a plain `gate` command to start sooner.
        from secondread.app.results.records.create import make_record

        made = make_record(
            session, policy, run, baseline, with_local=with_local, blindfold=blindfold
        )
        return made.result | {"record": made.as_json()}
    result = gate(session, policy, run, baseline, with_local=with_local, blindfold=blindfold)
    return result.as_json() | ({"record": None} if with_record else {})
