"""A proxy in front of a test's server. While it is down, it answers as nginx does."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from tests.support.loopback import Loopback


class Relay(Loopback, ThreadingHTTPServer):
    def __init__(self, target):
        self.target, self.is_down = httpx2.Client(base_url=target), False
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.port}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, content = 502, b"<html>Bad Gateway</html>"
        if not self.server.is_down:
            headers = {name: self.headers.get(name, "") for name in ("x-api-key", "content-type", "idempotency-key")}
            reply = self.server.target.request(self.command, self.path, content=body, headers=headers)
            status, content = reply.status_code, reply.content
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
