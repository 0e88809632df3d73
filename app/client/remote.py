"""A workspace on another machine, through its JSON API."""

import asyncio
import threading
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future
from io import BytesIO
from typing import IO, Any
from urllib.parse import quote

import aiohttp
import orjson
from yarl import URL

from secondread.app.errors import Outage, Refusal
from secondread.app.http_sessions import open_session
from secondread.app.retries import CallError, Result, with_retries

# pytest then prints no frame that holds the token.
__tracebackhide__ = True

TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=600)


class Remote:
    """A client of another workspace's API.

    Its calls block, and may be made where an event loop is running, as in a notebook.
    """

    def __init__(self, server: str, token: str | None) -> None:
        if not server.startswith(("http://", "https://")):
            raise Refusal("The server's address must start with https:// or http://.")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable() and token):
            raise Refusal("The server needs an API token: set SECONDREAD_TOKEN.")
        try:
            # It appears in messages and links, which end up in logs and pull requests.
            self.address = str(URL(server).with_user(None)).rstrip("/")
        except ValueError as error:
            raise Refusal(f"The server's address cannot be used: {error}") from None
        self._headers = {"Authorization": f"Bearer {token}"}

    def call(
        self,
        method: str,
        *path: str | int,
        params: Mapping[str, str | int | Sequence[str]] | None = None,
        json: Any = None,
        data: Mapping[str, str] | None = None,
        files: Mapping[str, tuple[str, IO[bytes]]] | None = None,
        repeatable: bool = False,
    ) -> Any:
        """The JSON reply. The server's refusal is a Refusal here, and anything else an Outage.

        The body is `json`, or a form of `data` and `files`. A `repeatable` request is safe to
        send twice, and is tried again so that it outlasts a server's restart.
        """
        steps = "/".join(quote(str(step), safe="") for step in path)
        url = URL(f"{self.address}/api/v1/{steps}", encoded=True).with_query(params)

        async def attempt() -> Any:
            body = _form(data or {}, files) if files else _json(json)
            return await self._exchange(method, url, body)

        try:
            return _wait_for(with_retries(attempt) if repeatable else attempt())
        except CallError as error:
            raise Outage(str(error)) from None
        except Refusal as refusal:
            # The thread's frames would tell the caller nothing.
            raise refusal.with_traceback(None) from None

    async def _exchange(self, method: str, url: URL, body: Any) -> Any:
        try:
            async with (
                open_session(self.address, self._headers, TIMEOUT) as session,
                session.request(method, url, data=body, allow_redirects=False) as response,
            ):
                content = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            problem = f"{self.address} could not be reached: {error}"
            raise CallError(problem, retryable=True) from error
        try:
            reply = orjson.loads(content)
        except orjson.JSONDecodeError:
            reply = None
        if 200 <= response.status < 300 and reply is not None:
            return reply
        answered = f"{self.address} answered {response.status}"
        if not isinstance(reply, dict) or "exit_code" not in reply:
            raise CallError(f"{answered}, and not as Secondread.", retryable=True)
        if reply["exit_code"] == 2:
            raise Refusal(reply["error"], reply["problems"])
        raise CallError(f"{answered}: {reply['error']}", retryable=True)


def _json(content: Any) -> aiohttp.BytesIOPayload | None:
    if content is None:
        return None
    return aiohttp.BytesIOPayload(BytesIO(orjson.dumps(content)), content_type="application/json")


def _form(data: Mapping[str, str], files: Mapping[str, tuple[str, IO[bytes]]]) -> aiohttp.FormData:
    # Quoting would give the server a file's name in percent signs.
    form = aiohttp.FormData(data, quote_fields=False)
    for field, (filename, stream) in files.items():
        # aiohttp sends from where the stream stands, which may be its end.
        stream.seek(0)
        form.add_field(field, stream, filename=filename)
    return form


def _wait_for(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine on a thread of its own: a daemon, so that Ctrl-C does not wait for it."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(asyncio.run(coroutine))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()
