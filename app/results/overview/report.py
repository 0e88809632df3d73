"""A project's overview, as one viewer may see it: for its page, the API and the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

from sqlalchemy.orm import Session

from secondread.app.background import ask_once
from secondread.app.models import Project, Run
from secondread.app.queues.blindfold import Blindfold
from secondread.app.results.gate.run_decision import is_hidden
from secondread.app.results.overview.evidence_versions import Evidence
from secondread.app.results.overview.standing import RuleStanding, Standing
from secondread.app.results.overview.stored_decisions import (
    TASK,
    can_be_decided,
    current_decision,
    stored_decisions,
)
from secondread.app.wording import timestamp
from secondread.stats import Decision

RUNS_SHOWN = 30
# Up to here a page works out every decision itself. Beyond, it leaves all but one to the worker.
FEW_RUNS = 20
# Beyond this, it also leaves any that may rest on a judge, as that reads every check of it.
FEW_QUEUES = 30


@dataclass(frozen=True)
class RunStanding:
    run: Run
    # None if there is nothing to decide, or the worker has yet to decide it for the first time.
    standing: Standing | None
    # The worker is to decide it. A standing is then only as of its time, and never current.
    pending: bool
    # Why some of its rules are left out for this viewer.
    hidden: str | None

    @property
    def decision(self) -> Decision | None:
        return self.standing.decision if self.standing and not self.pending else None

    def as_json(self) -> dict[str, Any]:
        head = {"run": self.run.name, "run_status": self.run.state.value, "hidden": self.hidden}
        if self.standing is None or self.pending:
            nothing = dict.fromkeys(["decision", "sentence", "since"])
            return head | nothing | {"rules": [], "notices": []}
        rules = [
            rule.model_dump(mode="json", exclude={"bar", "tells"}) for rule in self.standing.rules
        ]
        return head | {
            "decision": self.decision and self.decision.value,
            "sentence": self.standing.sentence,
            "since": None if self.hidden else timestamp(self.standing.since),
            "rules": rules,
            "notices": self.standing.notices,
        }


@dataclass(frozen=True)
class Trend:
    """One rule over the runs, oldest first. A run that has no reading of it has None."""

    latest: RuleStanding
    points: list[tuple[RunStanding, RuleStanding | None]]


@dataclass(frozen=True)
class Overview:
    project: Project
    has_policy: bool
    # Newest first.
    runs: list[RunStanding]

    @property
    def latest(self) -> RunStanding | None:
        """The newest run that is complete."""
        return next((one for one in self.runs if one.standing or one.pending), None)

    @property
    def trends(self) -> list[Trend]:
        readings = [
            (one, {rule.id: rule for rule in one.standing.rules} if one.standing else {})
            for one in self.runs
        ]
        newest: dict[str, RuleStanding] = {}
        # Pending runs may hold an earlier policy's rules, so they count only if all are pending.
        current = [rules for one, rules in readings if rules and not one.pending]
        for rules in current or [rules for _, rules in readings]:
            newest |= {name: rule for name, rule in rules.items() if name not in newest}
        return [
            Trend(rule, [(one, _alike(rules.get(name), rule)) for one, rules in reversed(readings)])
            for name, rule in newest.items()
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "project": self.project.name,
            "has_policy": self.has_policy,
            "latest": self.latest and self.latest.run.name,
            "runs": [one.as_json() for one in self.runs],
        }


def _alike(rule: RuleStanding | None, latest: RuleStanding) -> RuleStanding | None:
    """An earlier policy may have used the id for another rule."""
    asks = attrgetter("criterion", "bar", "unit")
    return rule if rule and asks(rule) == asks(latest) else None


def overview(
    session: Session,
    project: Project,
    runs: Sequence[Run],
    blindfold: Blindfold | None = None,
    *,
    wait: bool = True,
) -> Overview:
    """Of these runs, newest first. Unless told to `wait`, it may leave some pending. Commits."""
    evidence = Evidence(session)
    stored = stored_decisions(session, runs, evidence)
    decidable = [run for run in runs if can_be_decided(run, evidence)]
    waited_for = decidable if wait or len(decidable) <= FEW_RUNS else decidable[:1]
    if not wait and evidence.queue_count > FEW_QUEUES:
        quick = {run_id for run_id, kept in stored.items() if not kept.rests_on_a_judge}
        waited_for = [run for run in waited_for if run.id in quick]
    found = []
    for run in runs:
        kept = stored.get(run.id)
        standing = kept.standing if kept else None
        pending = run in decidable and not (kept and kept.is_current)
        if pending and run in waited_for:
            standing = current_decision(session, run)
            pending = False
        hidden = None
        if standing and blindfold:
            standing, hidden = _as_seen(session, blindfold, run, standing)
        found.append(RunStanding(run, standing, pending, hidden))
    if any(one.pending for one in found):
        ask_once(session, TASK, project_id=project.id, run_ids=[run.id for run in decidable])
    return Overview(project, evidence.has_policy(project.id), found)


def _as_seen(
    session: Session, blindfold: Blindfold, run: Run, standing: Standing
) -> tuple[Standing, str | None]:
    """Less what is hidden, and the reason if that is any rule."""
    hides = partial(is_hidden, session, blindfold, [run], standing.check_queues)
    if standing.notices and hides("cases"):
        standing = standing.model_copy(update={"notices": []})
    rules = [rule for rule in standing.rules if not hides(rule.tells)]
    if len(rules) == len(standing.rules):
        return standing, None
    return standing.model_copy(update={"rules": rules, "previous": None}), blindfold.reason
