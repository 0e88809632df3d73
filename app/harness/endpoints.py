"""Posting JSON to a system or a judge, and telling a passing fault from a lasting one."""

import asyncio
import contextlib
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Self

import httpx
import orjson

from app.harness.calls import LONGEST_RETRY_AFTER, CallError

MAX_REPLY_BYTES = 10_000_000
PASSING_FAULTS = (
    httpx.NetworkError,
    httpx.ProxyError,
    httpx.RemoteProtocolError,
    httpx.TimeoutException,
)


class Endpoint:
    def __init__(self, url: str, headers: Mapping[str, str], timeout_s: float) -> None:
        self._url = url
        self._headers = httpx.Headers({"Content-Type": "application/json"})
        self._headers.update(headers)
        self._timeout_s = timeout_s
        self._tls = httpx.create_ssl_context()
        # A client for each call in flight: one shared pool costs the square of its size per call.
        self._idle: list[httpx.AsyncClient] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        for client in self._idle:
            await client.aclose()

    async def post(self, body: Any) -> str:
        """One attempt. The time-out covers all of it, so it stops a reply that trickles in."""
        client = self._idle.pop() if self._idle else self._new_client()
        try:
            async with asyncio.timeout(self._timeout_s):
                response, text = await self._exchange(client, body)
        except TimeoutError:
            raise CallError(f"No reply within {self._timeout_s:g} s", retryable=True) from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            message = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise CallError(message, retryable=isinstance(error, PASSING_FAULTS)) from error
        finally:
            self._idle.append(client)
        if not response.is_success:
            raise _refused(response, text)
        return text

    def _new_client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(headers=self._headers, timeout=None, verify=self._tls)

    async def _exchange(self, client: httpx.AsyncClient, body: Any) -> tuple[httpx.Response, str]:
        # Cases must not see each other through a session cookie.
        client.cookies.clear()
        async with client.stream("POST", self._url, content=orjson.dumps(body)) as response:
            parts = []
            size = 0
            async for part in response.aiter_text():
                parts.append(part)
                size += len(part)
                if size > MAX_REPLY_BYTES:
                    raise CallError("The reply is larger than the limit of 10 MB")
        return response, "".join(parts)


def parse_reply(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise CallError(f"The reply is not JSON: {text}") from error


def retry_after(headers: Mapping[str, str]) -> float:
    """Seconds to wait. The header holds seconds or a date, and OpenAI adds one in milliseconds."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / per_second)
    date = parsedate_tz(headers.get("retry-after", ""))
    with contextlib.suppress(OverflowError, ValueError):
        return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
    return 0.0


def _refused(response: httpx.Response, text: str) -> CallError:
    status = response.status_code
    message = f"HTTP {status}: {' '.join(text.split())}".removesuffix(": ")
    if status not in (408, 429) and status < 500:
        return CallError(message)
    wait = retry_after(response.headers)
    if wait > LONGEST_RETRY_AFTER:
        return CallError(f"{message} (asked to wait {wait:.0f} s, so not tried again)")
    return CallError(message, retryable=True, retry_after=wait, rate_limited=status == 429)
