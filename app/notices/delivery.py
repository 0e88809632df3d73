"""One try at sending a webhook's message, signed as Standard Webhooks says."""

import asyncio
from datetime import UTC, datetime, timedelta

import aiohttp
import orjson
import standardwebhooks
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.accounts.links import site_address
from secondread.app.config import Config
from secondread.app.errors import Outage, Refusal
from secondread.app.http_sessions import open_session
from secondread.app.models import Job, JobState, WebhookDelivery
from secondread.app.models.workspace_settings import read_setting
from secondread.app.notices.addresses import is_allowed, is_public, not_public
from secondread.app.notices.messages import payload

TIMEOUT_SECONDS = 10
REST_AFTER_SILENCE = timedelta(minutes=1)


class Silence(Outage):
    """The receiver used up its time, during which no other was sent anything."""


def deliver(session: Session, config: Config, job: Job) -> None:
    """Send the job's message and log the result. An Outage is worth another try. Commits."""
    delivery = session.scalar(select(WebhookDelivery).filter_by(job_id=job.id))
    if delivery is None or delivery.delivered_at:
        return
    # Not through the object, for its webhook may be removed while the receiver is waited for.
    log = update(WebhookDelivery).filter_by(id=delivery.id)
    if read_setting(session, "demo"):
        session.execute(log.values(result="A demo sends nothing."))
        return
    body = orjson.dumps(payload(delivery, site_address(session, config)))
    headers = _signed(delivery, body)
    url = delivery.webhook.url
    webhook_id = delivery.webhook_id
    session.execute(log.values(tries=WebhookDelivery.tries + 1))
    session.commit()
    try:
        result = asyncio.run(_post(url, headers, body, is_allowed(url, config)))
    except (Outage, Refusal) as error:
        session.execute(log.values(result=str(error)))
        if isinstance(error, Silence):
            _put_off_messages(session, webhook_id)
        session.commit()
        # A test is tried once, and its log is the answer.
        if delivery.notice_id:
            raise
    else:
        session.execute(log.values(result=result, delivered_at=clock.now()))


def _put_off_messages(session: Session, webhook_id: int) -> None:
    """Or other receivers would wait while each of this one's messages used up its time too."""
    later = clock.now() + REST_AFTER_SILENCE
    own = Job.id.in_(select(WebhookDelivery.job_id).filter_by(webhook_id=webhook_id))
    sooner = update(Job).where(own, Job.state == JobState.WAITING, Job.run_after < later)
    session.execute(sooner.values(run_after=later))


def _signed(delivery: WebhookDelivery, body: bytes) -> dict[str, str]:
    now = datetime.now(UTC)
    signer = standardwebhooks.Webhook(delivery.webhook.secret)
    return {
        "content-type": "application/json",
        "user-agent": "Secondread",
        "webhook-id": delivery.message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(delivery.message_id, now, body),
    }


async def _post(url: str, headers: dict[str, str], body: bytes, any_address: bool) -> str:
    """Only the status is read. No error's own text is kept, as it can hold the URL or the reply."""
    verdicts: list[bool] = []

    def may_connect(address: str) -> bool:
        verdicts.append(is_public(address))
        return verdicts[-1]

    timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
    try:
        async with (
            open_session(url, headers, timeout, None if any_address else may_connect) as session,
            session.post(url, data=body, allow_redirects=False) as response,
        ):
            status = response.status
    except TimeoutError:
        raise Silence(f"The receiver did not answer within {TIMEOUT_SECONDS} seconds.") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        if verdicts and not any(verdicts):
            raise not_public(url) from None
        raise Outage(_cause_of(error)) from None
    answered = f"The receiver answered {status}."
    if 200 <= status < 300:
        return answered
    if 300 <= status < 400:
        raise Refusal(f"{answered} Redirects are not followed, so give the final address.")
    if status == 410:
        raise Refusal(f"{answered} It has gone for good, so remove the webhook.")
    raise Outage(answered)


def _cause_of(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "The receiver's name was not found."
    if isinstance(error, aiohttp.ClientSSLError):
        return "The receiver's certificate or TLS could not be verified."
    if isinstance(error, aiohttp.ClientConnectorError):
        return "The receiver took no connection."
    if isinstance(error, ValueError):
        return "The receiver's address cannot be used."
    return "The receiver gave no HTTP answer."
