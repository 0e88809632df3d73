"""deploy/nginx.conf, with only its ports and paths changed, in front of a real server."""

import re
import socket
import ssl
import subprocess
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from secondread.app.web.shared.security import MAX_UPLOAD_BYTES
from tests.support import servers
from tests.support.team import PASSWORD, field_of

SITE = Path(__file__).parents[2] / "deploy" / "nginx.conf"
CERTIFICATE = (
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=secondread"
    " -addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
)
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@pytest.fixture
def proxy(team, tmp_path, monkeypatch):
    nginx, openssl = servers.require("nginx"), servers.require("openssl")
    subprocess.run([openssl, *CERTIFICATE.split()], cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("SECONDREAD_PROXIES", "1")
    with servers.serve() as server:
        plain, secure = servers.free_port(), servers.free_port()
        changes = {
            "127.0.0.1:8000": f"127.0.0.1:{server.port}",
            "listen 80": f"listen 127.0.0.1:{plain}",
            "listen 443": f"listen 127.0.0.1:{secure}",
            "/etc/secondread/tls": str(tmp_path),
            "/var/log/nginx": str(tmp_path),
        }
        site = re.sub("|".join(changes), lambda found: changes[found[0]], SITE.read_text())
        folders = "".join(f"{kind}_temp_path {kind};" for kind in TEMPORARY)
        main = f"daemon off; master_process off; pid pid; events {{}} http {{ {folders} {site} }}"
        (tmp_path / "nginx.conf").write_text(main)
        command = [nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "main.log"]
        trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
        with servers.Process(command, secure):
            yield SimpleNamespace(plain=plain, port=secure, trust=trust, server=server)


def browser(proxy, address):
    url = f"https://127.0.0.1:{proxy.port}"
    transport = httpx.HTTPTransport(verify=proxy.trust, local_address=address)
    return httpx.Client(base_url=url, transport=transport, headers={"Referer": url}, timeout=60)


def sign_in(client, password, headers=None):
    token = field_of(client.get("/login").text, "csrf_token")
    form = {"csrf_token": token, "name": "mia", "password": password}
    return client.post("/login", data=form, headers=headers)


def first_reply_to_a_body_of(proxy, size):
    plain = socket.create_connection(("127.0.0.1", proxy.port), timeout=60)
    with proxy.trust.wrap_socket(plain, server_hostname="127.0.0.1") as connection:
        asking = f"Host: 127.0.0.1\r\nContent-Length: {size}\r\nExpect: 100-continue"
        connection.sendall(f"POST /login HTTP/1.1\r\n{asking}\r\n\r\n".encode())
        return int(connection.recv(100).split()[1])


def test_behind_the_proxy_cookies_are_secure_and_limits_see_the_real_client(proxy):
    with browser(proxy, "127.0.0.2") as forgetful, browser(proxy, "127.0.0.3") as other:
        replies = [
            sign_in(forgetful, "wrong", {"X-Forwarded-For": f"192.0.2.{number}"}).status_code
            for number in range(11)
        ]
        assert replies == [422] * 10 + [429]
        entered = sign_in(other, PASSWORD, {"X-Forwarded-Proto": "http"})
        assert entered.status_code == 303
        cookies = entered.headers.get_list("Set-Cookie")
        assert cookies and all("Secure" in cookie for cookie in cookies)


def test_proxy_takes_the_largest_upload_and_logs_no_one_time_link(proxy, tmp_path):
    assert first_reply_to_a_body_of(proxy, MAX_UPLOAD_BYTES) == 100
    assert first_reply_to_a_body_of(proxy, 2 * MAX_UPLOAD_BYTES) == 413
    moved = httpx.get(f"http://127.0.0.1:{proxy.plain}/login")
    assert moved.headers["Location"] == "https://127.0.0.1/login"
    with browser(proxy, "127.0.0.1") as client:
        assert client.get("/join?token=ONCE").status_code == 404
        proxy.server.kill()
        assert client.get("/join?token=ONCE").status_code == 502
    servers.wait_until(lambda: "GET /join 502" in (tmp_path / "access.log").read_text())
    assert not any("ONCE" in path.read_text() for path in tmp_path.glob("*.log"))


def test_signed_out_visitor_with_a_long_query_reaches_the_sign_in_page(proxy):
    with browser(proxy, "127.0.0.1") as client:
        for query in ("x" * 3900, "%C3%A9" * 500):
            page = client.get(f"/projects?q={query}", follow_redirects=True)
            assert (page.status_code, page.url.path) == (200, "/login")
