"""A workspace on another machine, through its JSON API."""

from typing import Any
from urllib.parse import quote

import httpx

from app.errors import Outage, Refusal


class Remote:
    def __init__(self, server: str, token: str | None) -> None:
        if not server.startswith(("http://", "https://")):
            raise Refusal(f"--server: '{server}' must start with https:// or http://.")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable() and token):
            raise Refusal("--server needs an API token: set SECONDREAD_TOKEN.")
        try:
            self.client = httpx.Client(
                base_url=f"{server.rstrip('/')}/api/v1",
                headers={"Authorization": f"Bearer {token}"},
                timeout=httpx.Timeout(600, connect=10),
            )
        except httpx.InvalidURL as error:
            raise Refusal(f"--server: {error}") from error
        # For messages and links, which end up in logs and pull requests: no proxy's password.
        self.address = str(self.client.base_url.copy_with(userinfo=b"")).removesuffix("/api/v1/")

    def call(self, method: str, *path: str | int, **request: Any) -> Any:
        """The JSON reply. The server's refusal is a Refusal here, and anything else an Outage."""
        address = "/".join(quote(str(step), safe="") for step in path)
        try:
            response = self.client.request(method, address, **request)
        except httpx.HTTPError as error:
            raise Outage(f"{self.address} could not be reached: {error}") from error
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if response.is_success and reply is not None:
            return reply
        if not isinstance(reply, dict) or "exit_code" not in reply:
            raise Outage(f"{self.address} answered {response.status_code}, and not as Secondread.")
        if reply["exit_code"] == 2:
            raise Refusal(reply["error"], reply["problems"])
        raise Outage(f"{self.address} answered {response.status_code}: {reply['error']}")
