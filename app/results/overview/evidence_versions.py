"""The version of all that a run's decision was read from. If it stands, so does the decision."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from importlib import metadata

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app.memory import remembered
from secondread.app.models import (
    PolicyVersion,
    Project,
    Queue,
    QueueKind,
    Run,
    RunState,
    Source,
)
from secondread.app.results.evidence.history_version import QUEUE_STATE, history_version

_RELEASE = metadata.version("secondread")
_IS_EVIDENCE = (Queue.kind == QueueKind.MEASUREMENT, Queue.source != Source.LOCAL)
_QUEUES = (
    select(Queue.id, Run.digest, QUEUE_STATE + Queue.name)
    .join(Run, Run.id == Queue.run_id)
    .where(*_IS_EVIDENCE)
    .order_by(Queue.id)
)
_SAMPLED_RUNS = select(func.count()).where(
    Run.status == RunState.COMPLETE,
    ~Run.staged,
    Run.digest.in_(_QUEUES.with_only_columns(Run.digest).order_by(None).correlate(None)),
)
_POLICY = select(func.max(PolicyVersion.id)).where(PolicyVersion.project_id == Project.id)
_PROJECTS = select(
    Project.id,
    Project.reviewers_per_case,
    _POLICY.filter_by(purpose="release").scalar_subquery().label("release"),
    _POLICY.filter_by(purpose="compare").scalar_subquery().label("compare"),
).order_by(Project.id)


@dataclass(frozen=True)
class Reach:
    """What a decision read, beyond the samples of the run's own answers."""

    # The queues whose labels those samples carry.
    carried_from: list[int]
    # A judge's figure rests on its checks, and on samples of runs much like this, in any project.
    every_sample: bool


@dataclass(frozen=True)
class _Queues:
    # By id, and their ids by the digest of their run.
    states: dict[int, str]
    on_answers: dict[str | None, list[int]]
    # Of them all.
    version: str


def _read_queues(session: Session) -> _Queues:
    states = {}
    on_answers = defaultdict(list)
    for queue_id, digest, state in session.execute(_QUEUES):
        states[queue_id] = state
        on_answers[digest].append(queue_id)
    # Scoring sampled answers again gives that judge a check.
    return _Queues(states, dict(on_answers), _hashed(states, session.scalar(_SAMPLED_RUNS)))


class Evidence:
    """The workspace's evidence at one moment, in a few small queries."""

    def __init__(self, session: Session) -> None:
        history = history_version(session)
        self._queues = remembered(("queues", history), partial(_read_queues, session), large=True)
        # A sample cannot go on without its reviewers, which changes the next step. A decision's
        # sentences name runs and people, which can be renamed or removed.
        self._everywhere = (_RELEASE, history.deactivated, history.last_removal)
        self._run_count = history.complete_runs
        projects = session.execute(_PROJECTS).all()
        self._projects = {one.id: (one.id, one.release, one.reviewers_per_case) for one in projects}
        self.projects_with_a_policy = [one.id for one in projects if one.release]
        self.compare_policies = {one.id: one.compare for one in projects if one.compare}

    @property
    def version(self) -> str:
        """Of everything, so it changes when any run has to be decided."""
        policies = (self._projects, self.compare_policies)
        return _hashed(self._queues.version, policies, self._everywhere, self._run_count)

    @property
    def queue_count(self) -> int:
        return len(self._queues.states)

    def version_for_comparisons(self, project_id: int) -> str | None:
        """The policy's id, a colon and a hash. None if the project has no comparison policy."""
        policy_id = self.compare_policies.get(project_id)
        if policy_id is None:
            return None
        project = self._projects[project_id]
        return f"{policy_id}:{_hashed(project, self._everywhere, self._queues.version)}"

    def has_policy(self, project_id: int) -> bool:
        return project_id in self.projects_with_a_policy

    def version_for(self, run: Run, reach: Reach) -> str:
        read = [*self._queues.on_answers.get(run.digest, ()), *reach.carried_from]
        own = list(map(self._queues.states.get, read))
        samples = self._queues.version if reach.every_sample else own
        return _hashed(self._everywhere, self._projects[run.project_id], samples)


def _hashed(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()
