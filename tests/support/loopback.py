"""What the HTTP doubles share: a threaded server on loopback, and scripted faults."""

import socket
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler


@dataclass
class Fault:
    what: int | str
    on: str
    times: float
    skip: int
    applied: bool
    retry_after: int | None = None

    def strikes(self, request):
        kind = "write" if request.write else "read"
        if self.times <= 0 or self.on not in ("any", kind, request.operation):
            return False
        self.skip -= 1
        self.times -= self.skip < 0
        return self.skip < 0


class Server(socketserver.ThreadingTCPServer):
    """Serves `double` from the moment that it is made: on a free port, or at `socket_path`."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, double, handler, socket_path=None):
        self.double = double
        self.connections = set()
        if socket_path:
            self.address_family = socket.AF_UNIX
        super().__init__(str(socket_path) if socket_path else ("127.0.0.1", 0), handler)
        port = self.server_address[1]
        self.url = f"unix://{socket_path}" if socket_path else f"http://127.0.0.1:{port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    @property
    def disable_nagle_algorithm(self):
        return self.server.address_family == socket.AF_INET

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):  # tests kill clients
            super().handle()
        self.server.connections.discard(self.connection)

    def reply(self, status, content, headers=None):
        self.send_response(status)
        for name, value in ((headers or {}) | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
