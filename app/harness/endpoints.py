"""Posting JSON to a system or a judge, and telling a passing fault from a lasting one."""

import asyncio
import contextlib
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson

from app.harness.calls import LONGEST_RETRY_AFTER, CallError

MAX_REPLY_BYTES = 10_000_000


class Endpoint:
    """On aiohttp, because httpx's processor time per call halves a fast service's throughput."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout_s: float) -> None:
        self._url = url
        # A later header replaces an earlier one, whatever the case of its name.
        given = [("Content-Type", "application/json"), *headers.items()]
        self._headers = list({name.lower(): (name, value) for name, value in given}.values())
        self._timeout_s = timeout_s

    async def __aenter__(self) -> Self:
        address = urlsplit(self._url)
        self._session = aiohttp.ClientSession(
            headers=self._headers,
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None),
            # Cases must not see each other through a session cookie.
            cookie_jar=aiohttp.DummyCookieJar(),
            # `trust_env` would look this up again for each call, and send logins from ~/.netrc.
            proxy=None if proxy_bypass(address.netloc) else getproxies().get(address.scheme),
        )
        return self

    async def __aexit__(self, *details: object) -> None:
        await self._session.close()

    async def post(self, body: Any) -> str:
        """One attempt. The time-out covers all of it, so it stops a reply that trickles in."""
        try:
            async with asyncio.timeout(self._timeout_s):
                response, text = await self._exchange(orjson.dumps(body))
        except TimeoutError:
            raise CallError(f"No reply within {self._timeout_s:g} s", retryable=True) from None
        except (aiohttp.ClientError, OSError, LookupError, ValueError) as error:
            # Others quote the whole address, which may hold a secret in a new spelling.
            cause = error if isinstance(error, aiohttp.ClientConnectorError) else "no usable reply"
            lasting = isinstance(error, aiohttp.ClientSSLError | LookupError | ValueError)
            raise CallError(f"{type(error).__name__}: {cause}", retryable=not lasting) from error
        if not 200 <= response.status < 300:
            raise _refused(response, text)
        return text

    async def _exchange(self, body: bytes) -> tuple[aiohttp.ClientResponse, str]:
        async with self._session.post(self._url, data=body, allow_redirects=False) as response:
            content = bytearray()
            async for part in response.content.iter_any():
                content += part
                if len(content) > MAX_REPLY_BYTES:
                    raise CallError("The reply is larger than the limit of 10 MB")
        return response, content.decode(response.charset or "utf-8-sig", errors="replace")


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


def _refused(response: aiohttp.ClientResponse, text: str) -> CallError:
    status = response.status
    message = f"HTTP {status}: {' '.join(text.split())}".removesuffix(": ")
    if status not in (408, 429) and status < 500:
        return CallError(message)
    wait = retry_after(response.headers)
    if wait > LONGEST_RETRY_AFTER:
        return CallError(f"{message} (asked to wait {wait:.0f} s, so not tried again)")
    return CallError(message, retryable=True, retry_after=wait, rate_limited=status == 429)
