"""Where a webhook may be sent. Nothing here looks up a name or opens a connection."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from secondread.app.config import Config
from secondread.app.errors import Refusal

LONGEST_URL = 2_000
_GLOBAL_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some releases of Python take these for global: protocol assignments, 6to4, a range for
# documentation, and the address at which an Azure machine reaches its host.
_NOT_PUBLIC = [
    ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20", "168.63.129.16/32")
]


def is_public(address: str) -> bool:
    """Whether an IP address is one host on the open internet."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        if parsed.ipv4_mapped or parsed in _NAT64:
            parsed = IPv4Address(parsed.packed[-4:])
        elif parsed not in _GLOBAL_IPV6:
            return False
    is_special = parsed.is_multicast or any(parsed in network for network in _NOT_PUBLIC)
    return parsed.is_global and not is_special


def is_allowed(url: str, config: Config) -> bool:
    """Whether the server's settings let the URL's host have any address."""
    named = (config.webhook_hosts or "").replace(",", " ").lower().split()
    return URL(url).host in {host.strip("[]") for host in named}


def not_public(url: str) -> Refusal:
    host = URL(url).host
    return Refusal(
        f"{host} is not a public address. Whoever runs the server can allow it, "
        f"by adding {host} to SECONDREAD_WEBHOOK_HOSTS."
    )


def checked_url(url: str, config: Config) -> str:
    """Refuse what is plainly unusable. A name is checked each time that a message is sent."""
    url = url.strip()
    if len(url) > LONGEST_URL:
        raise Refusal(f"A webhook's address can have at most {LONGEST_URL:,} characters.")
    host = _host_of(url)
    if not host:
        raise Refusal("Write the webhook's address in full, as https://hooks.example.org/abc.")
    if _is_plainly_private(host) and not is_allowed(url, config):
        raise not_public(url)
    return url


def _host_of(url: str) -> str | None:
    if " " in url or not url.isprintable():
        return None
    try:
        parsed = URL(url)
        return parsed.host if parsed.scheme in ("http", "https") else None
    except ValueError:
        return None


def _is_plainly_private(host: str) -> bool:
    try:
        return not is_public(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
