"""The version of all that a run's decision was read from. If it stands, so does the decision."""

from collections import defaultdict
from dataclasses import dataclass
from hashlib import sha256
from importlib import metadata

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app.models import (
    Account,
    PolicyVersion,
    Project,
    Queue,
    QueueKind,
    Removal,
    Run,
    RunState,
    Source,
)

_RELEASE = metadata.version("secondread")
_IS_EVIDENCE = (Queue.kind == QueueKind.MEASUREMENT, Queue.source != Source.LOCAL)


@dataclass(frozen=True)
class Reach:
    """What a decision read, beyond the samples of the run's own answers."""

    # The queues whose labels those samples carry.
    carried_from: list[int]
    # A judge's figure rests on its checks, and on samples of runs much like this, in any project.
    every_sample: bool


class Evidence:
    """The workspace's evidence at one moment, in a few small queries."""

    def __init__(self, session: Session) -> None:
        changing = (Queue.version, Queue.status, Queue.shown_at, Queue.stopped, Queue.name)
        queues = select(Queue.id, Run.digest, *changing).join(Run, Run.id == Queue.run_id)
        self._queues: dict[int, str] = {}
        self._queues_on: dict[str | None, list[int]] = defaultdict(list)
        for row in session.execute(queues.where(*_IS_EVIDENCE).order_by(Queue.id)):
            self._queues[row.id] = repr(tuple(row))
            self._queues_on[row.digest].append(row.id)

        # Scoring sampled answers again gives that judge a check.
        sampled = queues.with_only_columns(Run.digest).where(*_IS_EVIDENCE).correlate(None)
        scored = select(Run.id).where(Run.digest.in_(sampled), Run.status == RunState.COMPLETE)
        rescored = session.scalars(scored.where(~Run.staged).order_by(Run.id)).all()
        self._every_sample = _hashed(self._queues, rescored)

        policy = select(func.max(PolicyVersion.id)).filter_by(purpose="release")
        policy = policy.where(PolicyVersion.project_id == Project.id)
        projects = select(Project.id, policy.scalar_subquery(), Project.reviewers_per_case)
        self._projects = {row[0]: tuple(row) for row in session.execute(projects)}
        # A sample cannot go on without its reviewers, which changes the next step.
        gone = select(Account.id).where(~Account.active).order_by(Account.id)
        # Its sentences name runs and people, which can be renamed or removed.
        last_removal = session.scalar(select(func.max(Removal.id)))
        self._everywhere = (_RELEASE, session.scalars(gone).all(), last_removal)
        complete = select(func.count()).where(Run.status == RunState.COMPLETE, ~Run.staged)
        self._run_count = session.scalar(complete)
        self.projects_with_a_policy = [row[0] for row in self._projects.values() if row[1]]
        compare = select(PolicyVersion.project_id, func.max(PolicyVersion.id))
        compare = compare.filter_by(purpose="compare").group_by(PolicyVersion.project_id)
        self.compare_policies = dict(session.execute(compare.order_by("project_id")).all())

    @property
    def version(self) -> str:
        """Of everything, so it changes when any run has to be decided."""
        policies = (self._projects, self.compare_policies)
        return _hashed(self._every_sample, policies, self._everywhere, self._run_count)

    @property
    def queue_count(self) -> int:
        return len(self._queues)

    def version_for_comparisons(self, project_id: int) -> str | None:
        """The policy's id, a colon and a hash. None if the project has no comparison policy."""
        policy_id = self.compare_policies.get(project_id)
        if policy_id is None:
            return None
        project = self._projects[project_id]
        return f"{policy_id}:{_hashed(project, self._everywhere, self._every_sample)}"

    def has_policy(self, project_id: int) -> bool:
        return project_id in self.projects_with_a_policy

    def version_for(self, run: Run, reach: Reach) -> str:
        read = [*self._queues_on[run.digest], *reach.carried_from]
        samples = self._every_sample if reach.every_sample else list(map(self._queues.get, read))
        return _hashed(self._everywhere, self._projects[run.project_id], samples)


def _hashed(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()
