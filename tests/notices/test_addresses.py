"""The address guard, on addresses as data. Nothing here connects or looks up a name."""

from pathlib import Path

import pytest

from secondread.app.config import Config
from secondread.app.errors import Refusal
from secondread.app.notices.addresses import checked_url, is_public

NOT_PUBLIC = """
    0.0.0.0 127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 169.254.1.1 192.0.0.100
    198.18.0.1 203.0.113.5 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%1 fc00::1
    fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1
    2002:a00:1:: 2001::1 2001:db8::1
"""
PUBLIC = "93.184.216.34 172.32.0.1 2606:2800:220::1 ::ffff:93.184.216.34 64:ff9b::93.184.216.34"


def test_only_addresses_on_the_open_internet_are_public():
    assert [address for address in NOT_PUBLIC.split() if is_public(address)] == []
    assert all(map(is_public, PUBLIC.split()))


@pytest.mark.parametrize("host", ["10.0.0.7", "[fd00::7]", "LocalHost", "chat.localhost"])
def test_a_private_host_needs_the_servers_leave(host):
    url = f"http://{host}:8065/hook"
    with pytest.raises(Refusal, match="SECONDREAD_WEBHOOK_HOSTS"):
        checked_url(url, Config(Path(), webhook_hosts="10.0.0.70"))
    assert checked_url(f" {url}\n", Config(Path(), webhook_hosts=f"chat.internal, {host}")) == url


@pytest.mark.parametrize(
    "url",
    ["", "example.org/a", "ftp://example.org", "https://", "http://[::1", "https://a.org:x/",
     "https://example.org/a b", "https://example.org/\r\nX:1", "https://example.org/" + "a" * 2000],
    ids=lambda url: url[:30],
)  # fmt: skip
def test_what_is_no_web_address_is_refused(url):
    with pytest.raises(Refusal, match="address"):
        checked_url(url, Config(Path()))
