"""What a notice says: names, a decision or a stop, and a link.

It has no figure, count or case, and no rule's id, which can hold a value from a case's metadata.
"""

import re
from collections.abc import Callable
from html import escape
from typing import Any
from urllib.parse import quote, urlencode

from sqlalchemy import select
from sqlalchemy.orm import object_session

from secondread.app.models import Notice, NoticeKind, StoredStatistic, WebhookDelivery

TEST = "webhook.test"
# What a chat would read as a mention, an emoji, an address or a link.
_ACTIVE = re.compile(r"[@:\]]|\.(?=[^\W\d_]{2})")


def headline(notice: Notice, as_text: Callable[[str], str] = str) -> str:
    """One sentence. Every name in it goes through `as_text`."""
    if notice.queue and notice.kind == NoticeKind.STOPPED:
        return f"The queue “{as_text(notice.queue.name)}” has stopped."
    if notice.queue and notice.kind == NoticeKind.SPLITS:
        return f"Cases wait for a resolver in “{as_text(notice.queue.name)}”."
    decided = f"“{as_text(notice.run.name)}”"
    if notice.baseline:
        decided += f" against “{as_text(notice.baseline.name)}”"
    if notice.kind == NoticeKind.WITHDRAWN:
        return f"{decided} is undecided again: its {notice.outcome} no longer stands."
    return f"{decided} is decided: {notice.outcome}."


def sentences(notice: Notice, as_text: Callable[[str], str] = str) -> str:
    return " ".join(filter(None, [headline(notice, as_text), notice.advice]))


def project_path(name: str) -> str:
    return f"/projects/{quote(name, safe='')}"


def path_of(notice: Notice) -> str:
    if notice.kind in (NoticeKind.STOPPED, NoticeKind.SPLITS):
        return f"/queues/{notice.queue_id}"
    run = f"{project_path(notice.project.name)}/runs/{quote(notice.run.name, safe='')}"
    if notice.baseline:
        query: dict[str, str | int] = {"baseline": notice.baseline.name}
        if (candidates := _candidates(notice)) > 1:
            query["candidates"] = candidates
        return f"{run}/compare?{urlencode(query)}"
    return f"{run}/gate"


def _candidates(notice: Notice) -> int:
    """How many runs share the comparison's error rate. It is kept with the decision."""
    session = object_session(notice)
    assert session
    decided = session.scalar(select(StoredStatistic.result).filter_by(name=notice.subject))
    return int(decided.get("candidates", 1)) if decided else 1


def chat_text(name: str) -> str:
    """Slack asks for three characters to be escaped. A zero-width space disarms the rest."""
    return escape(_ACTIVE.sub("\\g<0>\u200b", name), quote=False)


def payload(delivery: WebhookDelivery, site: str) -> dict[str, Any]:
    """A webhook's body."""
    notice = delivery.notice
    project = delivery.webhook.project.name
    url = site + (path_of(notice) if notice else project_path(project))
    words = sentences(notice, chat_text) if notice else "This is a test from Secondread."
    return {
        "type": notice.kind if notice else TEST,
        "timestamp": f"{(notice or delivery).created_at:%Y-%m-%dT%H:%M:%S.%fZ}",
        "data": {"project": project, "url": url, **(_facts(notice) if notice else {})},
        "text": f"{chat_text(project)}: {words} {url}",
        "mrkdwn": False,
        "unfurl_links": False,
    }


def _facts(notice: Notice) -> dict[str, Any]:
    runs = {"run": notice.run.name, "baseline": notice.baseline and notice.baseline.name}
    if notice.kind == NoticeKind.DECIDED:
        return runs | {"decision": notice.outcome}
    if notice.kind == NoticeKind.WITHDRAWN:
        return runs | {"previous": notice.outcome}
    if notice.kind == NoticeKind.STOPPED:
        return runs | {"queue": notice.queue_id, "reason": notice.outcome}
    return runs | {"queue": notice.queue_id}
