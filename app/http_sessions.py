"""The HTTP client for systems, judges, webhooks and workspaces on other machines.

It is aiohttp, because httpx's processor time per call halves a fast service's throughput.
"""

import errno
import socket
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp


def open_session(
    url: str,
    headers: Mapping[str, str],
    timeout: aiohttp.ClientTimeout,
    may_connect: Callable[[str], bool] | None = None,
) -> aiohttp.ClientSession:
    """A session for requests to `url`'s host, through the environment's proxy if it has one.

    `may_connect` is asked about each IP address as its socket is made, after any name has been
    looked up. No proxy is then used, because that would connect out of its sight.
    """

    def checked_socket(found: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, place = found
        if may_connect and not may_connect(str(place[0])):
            raise OSError(errno.EACCES, "That address is not allowed")
        return socket.socket(family, kind, protocol)

    address = urlsplit(url)
    is_direct = may_connect or proxy_bypass(address.netloc)
    # A later header replaces an earlier one, whatever the case of its name.
    distinct = {name.lower(): (name, value) for name, value in headers.items()}
    return aiohttp.ClientSession(
        headers=list(distinct.values()),
        connector=aiohttp.TCPConnector(limit=0, socket_factory=checked_socket),
        timeout=timeout,
        # Cases must not see each other through a session cookie.
        cookie_jar=aiohttp.DummyCookieJar(),
        # `trust_env` would look this up again for each call, and send logins from ~/.netrc.
        proxy=None if is_direct else getproxies().get(address.scheme),
    )
