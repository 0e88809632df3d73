"""A decision as the API and the commands give it."""

from typing import Any

from sqlalchemy.orm import Session

from secondread.app.models import Run
from secondread.app.queues.blindfold import Blindfold
from secondread.app.results.gate.run_decision import gate
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records.create import decide_and_record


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
    asked = (session, policy, run, baseline)
    if with_record:
        return decide_and_record(*asked, with_local=with_local, blindfold=blindfold)
    return gate(*asked, with_local=with_local, blindfold=blindfold).as_json()
