"""The HTTP client for systems, judges and workspaces on other machines.

It is aiohttp, because httpx's processor time per call halves a fast service's throughput.
"""

from collections.abc import Mapping
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp


def open_session(
    url: str, headers: Mapping[str, str], timeout: aiohttp.ClientTimeout
) -> aiohttp.ClientSession:
    """A session for requests to `url`'s host, through the environment's proxy if it has one."""
    address = urlsplit(url)
    # A later header replaces an earlier one, whatever the case of its name.
    distinct = {name.lower(): (name, value) for name, value in headers.items()}
    return aiohttp.ClientSession(
        headers=list(distinct.values()),
        connector=aiohttp.TCPConnector(limit=0),
        timeout=timeout,
        # Cases must not see each other through a session cookie.
        cookie_jar=aiohttp.DummyCookieJar(),
        # `trust_env` would look this up again for each call, and send logins from ~/.netrc.
        proxy=None if proxy_bypass(address.netloc) else getproxies().get(address.scheme),
    )
