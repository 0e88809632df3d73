"""A webhook's receiver on loopback, which checks each message with the reference library."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook


class Receiver:
    def __init__(self):
        self.port = 0
        self.requests = []
        self.status = 200
        # While this is clear, a request is kept but not answered.
        self.answering = threading.Event()
        self.answering.set()
        self.start()
        self.url = f"http://127.0.0.1:{self.port}/hooks/private-token"

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.requests.append((dict(self.headers), body))
                receiver.answering.wait(60)
                with suppress(OSError):
                    self.send_response(receiver.status)
                    self.send_header("Location", "/moved")
                    self.end_headers()
                    self.wfile.write(b"The receiver's own words")

            def log_message(self, *_arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.port = self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.answering.set()
        self.server.shutdown()
        self.server.server_close()

    @property
    def ids(self):
        return [headers["webhook-id"] for headers, _ in self.requests]

    def verified(self, secret):
        return [Webhook(secret).verify(body, headers) for headers, body in self.requests]
