"""The double's HTTP server, with its log and faults."""

import json
import threading
from dataclasses import dataclass

from tests.support.broker.store import Store, VerbError
from tests.support.loopback import Fault, Handler, Server

_READS = ("list", "health", "validate", "events-list", "repair")
_WRITES = ("enqueue", "claim", "release", "block", "unblock", "complete", "cancel", "events-append")


@dataclass
class Request:
    operation: str  # the verb, with no slash
    body: dict
    write: bool


class BrokerDouble:
    """A stateful broker on loopback, or at `socket_path`. Use it as a context manager.

    Connect with `.url` and `.token`. BrokerFleet acts on it as the fleet would. `.store` holds its
    rows and events, and the switches for other builds; `.verbs` is the set that this build knows.

    Look: `.log` and `.writes`, lists of Request. Clear `.log` to count afresh.

    Faults: fail(...), and mend() to end them all.

    Hooks: set `.before` or `.after` to a function of the Request. `before` runs before it takes
    effect, and `after` between the effect and the reply. Both may call the double. If `before`
    returns DROP, the request is dropped with no effect.
    """

    DROP = object()

    def __init__(self, socket_path=None):
        self.token = "broker-secret"
        self.store = Store()
        self.verbs = {*_READS, *_WRITES}
        self.lock = threading.RLock()
        self.log = []
        self.before = self.after = None
        self._socket_path = socket_path
        self._faults = []
        self._problems = []

    def __enter__(self):
        self._server = Server(self, _Handler, self._socket_path)
        self.url = self._server.url
        return self

    def __exit__(self, *_):
        self._server.stop()
        if self._problems:
            raise AssertionError("The broker double met a problem") from self._problems[0]

    @property
    def writes(self):
        return [request for request in self.log if request.write]

    def fail(self, what, *, on="any", times=1, skip=0, applied=False):
        """Spoil the next `times` requests (`math.inf` for all), after letting `skip` pass.

        what: an HTTP status; "drop", which closes the connection; "garbage", a 200 that is not
            JSON; or "store", the broker's own reply to a failure of its database
        on: "any", "read", "write" or a verb
        applied: the request takes effect first
        """
        self._faults.append(Fault(what, on, times, skip, applied))

    def mend(self):
        self._faults.clear()

    def _handle(self, verb, token, body):
        """Returns the status and the reply, or None to drop the connection."""
        if token != self.token:
            return 401, b'{"error": "unauthorized"}'
        request = Request(verb, body, verb in _WRITES)
        self.log.append(request)
        if self.before and self.before(request) is self.DROP:
            return None
        with self.lock:
            fault = next((fault for fault in self._faults if fault.strikes(request)), None)
            reply = json.dumps(self._serve(request)) if not fault or fault.applied else None
        if self.after:
            self.after(request)
        match fault and fault.what:
            case None:
                return 200, reply.encode()
            case "drop":
                return None
            case "store":
                return 200, b'{"ok": false, "exit": 4, "error": "turso: stream closed"}'
            case "garbage":
                return 200, b"<html>Sign in to this network</html>"
        return fault.what, b"<html>Error</html>"

    def _serve(self, request):
        try:
            if request.operation not in self.verbs:
                raise VerbError(2, f"unknown command /{request.operation}")
            verb = getattr(self.store, request.operation.replace("-", "_"))
            return {"ok": True} | verb(**request.body)
        except VerbError as error:
            return error.reply


class _Handler(Handler):
    def do_POST(self):
        double = self.server.double
        size = int(self.headers.get("Content-Length", 0))
        reply = None
        if (raw := self.rfile.read(size)) and len(raw) == size:
            try:
                token = self.headers.get("X-Agent-Token")
                reply = double._handle(self.path.removeprefix("/"), token, json.loads(raw))
            except Exception as problem:
                double._problems.append(problem)
                reply = 500, repr(problem).encode()
        if reply is None:
            self.close_connection = True
            return
        self.reply(*reply)
