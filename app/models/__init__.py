"""The tables, one module a subject."""

from app.models.accounts import Account, AccountLink, ApiToken, AttemptCount, Role, SentForm, SignIn
from app.models.base import Base
from app.models.jobs import Job, JobState, StoredStatistic
from app.models.labels import Key, KeySighting, Label, Resolution, Retraction
from app.models.projects import PolicyVersion, Project, WorkspaceSetting
from app.models.queues import (
    AWAITS_RESOLVER,
    HAS_EXTRA_LABELS,
    IS_FREE,
    CaseState,
    Event,
    Item,
    Queue,
    QueueKind,
    QueueStatus,
    Reviewer,
    Source,
)
from app.models.runs import Case, Criterion, Diagnosis, Execution, GroupMember, Run, RunState, Score
from app.models.uploads import Upload, UploadChunk

__all__ = [
    "AWAITS_RESOLVER",
    "HAS_EXTRA_LABELS",
    "IS_FREE",
    "Account",
    "AccountLink",
    "ApiToken",
    "AttemptCount",
    "Base",
    "Case",
    "CaseState",
    "Criterion",
    "Diagnosis",
    "Event",
    "Execution",
    "GroupMember",
    "Item",
    "Job",
    "JobState",
    "Key",
    "KeySighting",
    "Label",
    "PolicyVersion",
    "Project",
    "Queue",
    "QueueKind",
    "QueueStatus",
    "Resolution",
    "Retraction",
    "Reviewer",
    "Role",
    "Run",
    "RunState",
    "Score",
    "SentForm",
    "SignIn",
    "Source",
    "StoredStatistic",
    "Upload",
    "UploadChunk",
    "WorkspaceSetting",
]
