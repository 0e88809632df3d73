"""What an HTTP error means for a run: try again, give up this case, or stop."""

import contextlib
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from secondread.app.harness.calls import Stopped
from secondread.app.harness.json_paths import as_json, as_text
from secondread.app.retries import CallError, Unserved

LONGEST_RETRY_AFTER = 600
# Providers also say these with a 400, 403 or 429. Waiting a little cures none of them.
REFUSED_KEY = re.compile("API_KEY_INVALID|API key not valid|Incorrect API key")
OUT_OF_CREDIT = re.compile(
    "insufficient_quota|credit_balance_exhausted|enforced_spend_limit_reached|billing_error"
    "|credit balance is too low|reached your specified .*usage limits"
)
DAILY_QUOTA = re.compile(r'"quotaId":"\w*PerDay')


def fault_of(status: int, headers: Mapping[str, str], text: str) -> CallError | Stopped:
    """The exception for a reply with this error status."""
    message = f"HTTP {status}: {' '.join(text.split())}".removesuffix(": ")
    error = as_text(_error_in(as_json(text)))
    passing = status in (408, 429) or status >= 500
    wait = max(retry_after(headers), _retry_delay(error)) if passing else 0
    if cause := _cause_to_stop(status, error, wait):
        return Stopped(f"{cause}: {message}")
    if passing:
        return CallError(message, retryable=True, retry_after=wait, rate_limited=status == 429)
    # One flagged or unknown case gets these, and so does every call with a wrong key or model.
    return Unserved(message) if status in (403, 404) else CallError(message)


def status_within(reply: Any) -> int | None:
    """The status of an error inside a 200, which gateways send before their model has answered."""
    if not isinstance(reply, dict):
        return None
    choices = reply.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    match _error_in(reply) or _error_in(choice):
        case {"code": code} if re.fullmatch(r"[45]\d\d", str(code)):
            return int(code)
    match choice:
        case {"finish_reason": "error"}:
            return 502
    return None


def retry_after(headers: Mapping[str, str]) -> float:
    """Seconds to wait. The header holds seconds or a date, and OpenAI adds one in milliseconds."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / per_second)
    date = parsedate_tz(headers.get("retry-after", ""))
    with contextlib.suppress(OverflowError, ValueError):
        return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
    return 0.0


def _cause_to_stop(status: int, error: str, wait: float) -> str | None:
    if status == 401 or REFUSED_KEY.search(error):
        return "The key is refused"
    if status == 402 or OUT_OF_CREDIT.search(error):
        return "The account is out of credit"
    if DAILY_QUOTA.search(error):
        return "The day's quota is spent"
    if wait > LONGEST_RETRY_AFTER:
        return f"It asks to wait {wait:.0f} s"
    return None


def _error_in(body: Any) -> Any:
    """A body's `error`. Gemini's OpenAI-compatible endpoint wraps the body in a list."""
    match body:
        case {"error": error} | [{"error": error}]:
            return error
    return None


def _retry_delay(error: str) -> float:
    """Seconds to wait, from the RetryInfo that Google sends in place of a header."""
    found = re.search(r'"retryDelay":"(\d+(?:\.\d+)?)s"', error)
    return float(found[1]) if found else 0.0
