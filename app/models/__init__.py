"""The tables, one module a subject."""

from secondread.app.models.accounts import (
    Account,
    AccountLink,
    ApiToken,
    AttemptCount,
    Role,
    SentForm,
    SignIn,
)
from secondread.app.models.base import Base
from secondread.app.models.jobs import Job, JobState, StoredStatistic
from secondread.app.models.labels import Key, KeySighting, Label, Resolution, Retraction
from secondread.app.models.projects import PolicyVersion, Project, WorkspaceSetting
from secondread.app.models.queues import (
    AWAITS_RESOLVER,
    HAS_EXTRA_LABELS,
    IS_FREE,
    CaseState,
    Event,
    Item,
    Lane,
    Queue,
    QueueKind,
    QueueStatus,
    Reviewer,
    Source,
)
from secondread.app.models.runs import (
    Case,
    Criterion,
    Diagnosis,
    Execution,
    GroupMember,
    Run,
    RunState,
    Score,
)
from secondread.app.models.uploads import Upload, UploadChunk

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
    "Lane",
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
