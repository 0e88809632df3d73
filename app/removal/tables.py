"""What deleting and erasing do to every table and text column. A test fails for one left out."""

from dataclasses import dataclass
from enum import Enum, auto


class OnDelete(Enum):
    """What becomes of a table's rows when their run, queue or project is deleted."""

    # They belong to no run or project.
    UNRELATED = auto()
    # They hold no content, or a decision or the quota reads them.
    STAY = auto()
    # They stay out of sight, without their content.
    EMPTIED = auto()
    GO = auto()


class OnErase(Enum):
    """What becomes of a column that holds the text."""

    # Digests, states and the like, which no user wrote.
    NOT_SEARCHED = auto()
    # The text is cut out of it.
    CUT = auto()
    CLEARED = auto()
    # It must stay unlike the others, so it gets a stand-in.
    RENAMED = auto()
    # Each of its values gets the stand-in that the cases' metadata does.
    VALUES_RENAMED = auto()
    ROW_GOES = auto()
    # The text is cut out of free text and quotes, and never out of a verdict.
    ANSWERS = auto()
    # It is cut out of a policy's comments, and a `where` gets the stand-ins that cases do.
    POLICY = auto()
    # It is cut out of a queue's rubrics, and never out of what its labels are stored under.
    QUESTIONS = auto()
    # Decisions or signing in go by it, so it stays, and the report says so.
    REPORTED = auto()
    # The case, image or file is removed whole.
    CONTENT = auto()


@dataclass(frozen=True)
class Told:
    # What the report calls a row.
    noun: str
    on_delete: OnDelete
    columns: dict[str, OnErase]


def _told(noun: str, on_delete: OnDelete, **columns: str) -> Told:
    """Each keyword is an `OnErase`, with the names of its columns."""
    by_name = {name: OnErase[how.upper()] for how in columns for name in columns[how].split()}
    return Told(noun, on_delete, by_name)


UNRELATED = OnDelete.UNRELATED
STAY = OnDelete.STAY
EMPTIED = OnDelete.EMPTIED
GO = OnDelete.GO

TABLES = {
    "account_links": _told(
        "invitation",
        UNRELATED,
        row_goes="email",
        not_searched="purpose token_digest mailed_digest role",
    ),
    "accounts": _told(
        "account", UNRELATED, reported="name email", not_searched="folded_name role password_hash"
    ),
    "added_reasons": _told("reason", GO, row_goes="reason", not_searched="criterion"),
    "api_tokens": _told("token's name", UNRELATED, cut="name", not_searched="digest prefix"),
    "attempt_counts": _told("sign-in attempt", UNRELATED, not_searched="digest"),
    "case_images": _told("image", GO, not_searched="digest"),
    "cases": _told(
        "case",
        EMPTIED,
        content="key group conversation error fields input output expected context steps",
    ),
    "criteria": _told(
        "name of a criterion or judge",
        STAY,
        reported="name judge judge_version",
        not_searched="scale histogram",
    ),
    "diagnoses": _told("diagnosis", GO, row_goes="criterion intervention report"),
    "draws": _told("draw", STAY),
    "events": _told("line of a queue's history", EMPTIED, cut="detail", not_searched="action"),
    "executions": _told("execution", STAY),
    "group_members": _told("group", STAY),
    "images": _told("image", GO, content="content", not_searched="digest media_type"),
    "item_values": _told("value", STAY, not_searched="question state"),
    "items": _told("case id in a queue", STAY, renamed="case_key", not_searched="state"),
    "jobs": _told(
        "email or job",
        UNRELATED,
        row_goes="arguments letter",
        cut="error",
        not_searched="task state claimed_by",
    ),
    "key_sightings": _told("key", STAY, not_searched="criterion"),
    "keys": _told("key", STAY, not_searched="criterion verdict"),
    "labels": _told(
        "label's note or text", EMPTIED, cleared="note", answers="answers", cut="reasons"
    ),
    "long_requests": _told(
        "large task", GO, row_goes="request reply", not_searched="title progress"
    ),
    "notices": _told("notice", GO, not_searched="subject kind outcome advice"),
    "policy_versions": _told("policy", GO, policy="text", not_searched="purpose"),
    "projects": _told(
        "project's name or settings",
        EMPTIED,
        renamed="name",
        cut="reasons last_import",
        not_searched="former_name",
    ),
    "provider_identities": _told("account", UNRELATED, reported="subject", not_searched="issuer"),
    "queues": _told(
        "queue's wording",
        EMPTIED,
        cut="name rubric",
        questions="rules",
        policy="policy",
        not_searched="kind source status criterion question_type stopped seed coin_secret"
        " kept_lots",
    ),
    "removals": _told("line of the history", UNRELATED, cut="what"),
    "resolutions": _told(
        "resolution's note or text",
        EMPTIED,
        cleared="note",
        answers="answers",
        renamed="local_name",
    ),
    "retractions": _told("retraction", STAY),
    "reviewers": _told("annotator's name", STAY, renamed="name", not_searched="cursors given_out"),
    "runs": _told(
        "run's name or source",
        EMPTIED,
        renamed="name",
        cut="source config grouped_by group_option harness_process",
        not_searched="uid status digest answers_digest",
    ),
    "samples": _told(
        "segment",
        STAY,
        values_renamed="segment",
        not_searched="criterion question_type draw strata reserve segment_digest",
    ),
    "scores": _told("judge's reason", EMPTIED, cleared="reason"),
    # Replies are encrypted, so none can be searched, and all are dropped.
    "sent_forms": _told("form's reply", UNRELATED, content="reply", not_searched="digest"),
    "sign_ins": _told("sign-in", UNRELATED, not_searched="digest"),
    "stored_statistics": _told("cached result", GO, row_goes="result", not_searched="name version"),
    "upload_chunks": _told("kept file", GO, content="content"),
    "uploads": _told("file's name", EMPTIED, cut="filename", not_searched="sha256"),
    "webhook_deliveries": _told("webhook's message", GO, not_searched="message_id result"),
    "webhooks": _told("webhook", GO, row_goes="url", not_searched="secret"),
    "workspace_settings": _told("setting", UNRELATED, reported="value", not_searched="name"),
}
