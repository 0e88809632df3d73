"""Posting JSON to a system or a judge."""

import asyncio
from collections.abc import Mapping
from typing import Any, Self

import aiohttp
import orjson

from secondread.app.harness.http_faults import fault_of, status_within
from secondread.app.http_sessions import open_session
from secondread.app.retries import CallError, Unserved

MAX_REPLY_BYTES = 10_000_000


class Endpoint:
    """One address. Each post is one attempt, whose time-out also stops a reply that trickles in."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout_s: float) -> None:
        self._url = url
        self._headers = {"Content-Type": "application/json", **headers}
        self._timeout_s = timeout_s

    async def __aenter__(self) -> Self:
        self._session = open_session(self._url, self._headers, aiohttp.ClientTimeout(total=None))
        return self

    async def __aexit__(self, *details: object) -> None:
        await self._session.close()

    async def post_for_text(self, body: Any) -> str:
        _, text = await self._post(body)
        return text

    async def post_for_json(self, body: Any) -> Any:
        headers, text = await self._post(body)
        try:
            reply = orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise CallError(f"The reply is not JSON: {text}") from error
        if status := status_within(reply):
            raise fault_of(status, headers, text)
        return reply

    async def _post(self, body: Any) -> tuple[Mapping[str, str], str]:
        try:
            async with asyncio.timeout(self._timeout_s):
                response, text = await self._exchange(orjson.dumps(body))
        except TimeoutError:
            raise CallError(f"No reply within {self._timeout_s:g} s", retryable=True) from None
        except (aiohttp.ClientError, OSError, LookupError, ValueError) as error:
            # Others quote the whole address, which may hold a secret in a new spelling.
            cause = error if isinstance(error, aiohttp.ClientConnectorError) else "no usable reply"
            message = f"{type(error).__name__}: {cause}"
            if isinstance(error, aiohttp.ClientSSLError | LookupError | ValueError):
                raise Unserved(message) from error
            raise CallError(message, retryable=True) from error
        if not 200 <= response.status < 300:
            raise fault_of(response.status, response.headers, text)
        return response.headers, text

    async def _exchange(self, body: bytes) -> tuple[aiohttp.ClientResponse, str]:
        async with self._session.post(self._url, data=body, allow_redirects=False) as response:
            content = bytearray()
            async for part in response.content.iter_any():
                content += part
                if len(content) > MAX_REPLY_BYTES:
                    raise CallError("The reply is larger than the limit of 10 MB")
        return response, content.decode(response.charset or "utf-8-sig", errors="replace")
