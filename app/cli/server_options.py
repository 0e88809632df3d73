"""--server and --token, which reach a command as one `Server`, or None for the local workspace."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from secondread.app.errors import Refusal

if TYPE_CHECKING:
    from secondread import Client
    from secondread.app.client.remote import Remote

Command = Callable[..., Any]


@dataclass(frozen=True)
class Server:
    """Its HTTP library is slow to import, so that waits until a command calls it."""

    url: str
    token: str | None = field(repr=False)

    def client(self, project: str) -> "Client":
        from secondread import Client

        return Client(self.url, self.token, project=project)

    def api(self) -> "Remote":
        """For the routes that `Client` has no method for."""
        from secondread.app.client.remote import Remote

        return Remote(self.url, self.token)


def server_options(command: Command) -> Command:
    server = click.option(
        "--server",
        metavar="URL",
        callback=lambda context, _, url: Server(url, context.meta["token"]) if url else None,
        help="Use the workspace at this address, not the local one.",
    )
    # Eager, so that it is known by the time that --server is read.
    token = click.option(
        "--token",
        envvar="SECONDREAD_TOKEN",
        is_eager=True,
        expose_value=False,
        callback=lambda context, _, token: context.meta.update(token=token),
        help="An API token for --server. Prefer setting SECONDREAD_TOKEN.",
    )
    return server(token(command))


def actor_or_server(command: Command) -> Command:
    """Adds --as too, which only the local workspace takes."""

    @click.option("--as", "actor", metavar="USER", help="The admin who does it. Not with --server.")
    @server_options
    @wraps(command)
    def checked(**options: Any) -> Any:
        if options["server"] and options["actor"]:
            raise Refusal("With --server, the history names the token's account. Leave out --as.")
        return command(**options)

    return checked
