"""Gunicorn's threaded process, changed so that no client holds up another for long."""

import socket
from contextlib import suppress
from typing import Any

from gunicorn.util import close_graceful
from gunicorn.workers.gthread import ThreadWorker

# Gunicorn gives a thread to each connection that is new and silent, sending, or being sent to.
# Threads start only as they are needed, and `app.web.shared.turns` lets a few work at a time.
THREADS = 256
SILENCE_SECONDS = 600


class WebProcess(ThreadWorker):  # type: ignore[misc]
    def handle_request(self, req: Any, conn: Any) -> Any:
        """A client that vanishes in the middle of a request would keep its thread for good."""
        conn.sock.settimeout(SILENCE_SECONDS)
        return super().handle_request(req, conn)

    def handle(self, conn: Any) -> Any:
        """Wait here for a client to hang up. Gunicorn would in the loop that serves all of them."""
        stays_open = super().handle(conn)
        if not stays_open:
            with suppress(OSError):
                close_graceful(conn.sock.dup())
                conn.sock.shutdown(socket.SHUT_RD)
        return stays_open
