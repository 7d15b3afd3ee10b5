"""The double's HTTP server, with its log, limits and faults."""

import re
import threading
import time
from dataclasses import dataclass

from msgspec import json

from tests.support.github import graphql_api, rest_api
from tests.support.github.world import World, exclusive
from tests.support.loopback import Fault, Handler, Server


@dataclass
class Request:
    method: str
    path: str
    body: dict | None
    operation: str  # a GraphQL operation's name, or "METHOD path"
    write: bool
    at: float
    status: int | None = None  # None until answered, and if it never is
    points: int = 0


class GitHubDouble(World):
    """A stateful GitHub on loopback. Use it as a context manager, from any thread or process.

    Connect with `.url` and `.token`, which acts as `.login` (an Action's account).
    `enterprise=True` serves under /api/v3 and /api/graphql. `add_token(login, can_write=,
    edits_others=, scopes=)` gives another account's token.

    Set up (a repository appears when first named, with the fleet's labels):
        add_issue(repo, number, title=, body=, labels=, state=, author=, created_at=)
        add_pull(repo, number, closes=[number or (repo, number)], state="open|closed|merged")
        add_comment(repo, number, body, author=) -> id
        add_repo(name, labels=, archived=, ...), grant(repo, login, role, association=)
    The default author, "maintainer", has write access; any other has none until granted.

    Change: close, lock, delete (repo, number); transfer(repo, number, to_repo, to_number);
    rename(repo, to_name); relabel(repo, number, add=, remove=); delete_comment(id);
    delete_label(repo, name); or set a field of issue(repo, number) or repo(name).

    Look: labels(repo, number) -> set; comments(repo, number, author=) -> [.id .body .author];
    `.log`, `.reads` and `.writes`, lists of Request. Clear `.log` to count afresh. Operations are
    Issues, Thread, Inspect, AddComment, EditComment, DeleteComment, ChangeLabels.

    Faults: fail(...), exhaust(...), break_issue(...), and mend() to end them all.

    Hooks: set `.before` or `.after` to a function of the Request. `before` runs before it takes
    effect, and `after` between the effect and the reply. Both may call the double. If `before`
    returns DROP, the request is dropped with no effect.

    A request or a reply that breaks the schemas gets a 500 or an error, and fails the test on exit.
    """

    DROP = object()

    def __init__(self, *, login="github-actions[bot]", enterprise=False):
        super().__init__()
        self.login = login
        self.token = self.add_token(login)
        self.log = []
        self.before = self.after = None
        self._prefix = "/api/v3" if enterprise else ""
        self._graphql_path = "/api/graphql" if enterprise else "/graphql"
        self._faults = []
        self._exhausted_until = 0
        self._problems = []
        self._stopping = threading.Event()

    def __enter__(self):
        self._server = Server(self, _Handler)
        self.url = self._server.url + self._prefix
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.stop()
        if self._problems:
            raise AssertionError("The GitHub double met a problem") from self._problems[0]

    @property
    def reads(self):
        return [request for request in self.log if not request.write]

    @property
    def writes(self):
        return [request for request in self.log if request.write]

    @exclusive
    def fail(self, what, *, on="any", times=1, skip=0, applied=False, retry_after=None):
        """Spoil the next `times` requests (`math.inf` for all), after letting `skip` pass.

        what: an HTTP status (403 and 429 are secondary limits); "drop", which closes the
            connection; "hang", which never answers; "garbage", a 200 that is not JSON; "too_quick",
            GraphQL's own form of the limit on content; or a GraphQL error type, such as "INTERNAL"
        on: "any", "read", "write" or an operation's name
        applied: the request takes effect first
        """
        self._faults.append(Fault(what, on, times, skip, applied, retry_after))

    def exhaust(self, seconds=3600):
        """Use up the primary rate limit, until it resets."""
        self._exhausted_until = time.time() + seconds

    def break_issue(self, repo, number, field="labels", kind="INTERNAL"):
        """A partial error on a GraphQL field ("" for the whole issue); a bare null if no `kind`."""
        self.issue(repo, number).broken[field] = kind

    @exclusive
    def mend(self):
        self._faults.clear()
        self._exhausted_until = 0
        for repo in self._state.repos.values():
            for item in repo.items.values():
                item.broken.clear()

    def _handle(self, method, path, token, body):
        """Returns the status, the reply and its headers, or None to drop the connection."""
        operation, write = f"{method} {path}", method != "GET"
        if path == self._graphql_path:
            kind, operation = re.match(r"\s*(\w*)\s*(\w*)", body["query"]).groups()
            write = kind == "mutation"
        request = Request(method, path, body, operation, write, time.time())
        self.log.append(request)
        if self.before and self.before(request) is self.DROP:
            return None
        with self._lock:
            fault = next((fault for fault in self._faults if fault.strikes(request)), None)
            reply = self._serve(request, token) if not fault or fault.applied else None
        if self.after:
            self.after(request)
        if fault:
            reply = self._spoilt(fault)
        request.status = reply and reply[0]
        return reply

    def _serve(self, request, token):
        if not (account := self._accounts.get(token)):
            return 401, {"message": "Bad credentials"}, {}
        is_graphql = request.path == self._graphql_path
        if time.time() < self._exhausted_until:
            reset = int(self._exhausted_until) + 1
            headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset}
            error = {"message": "API rate limit exceeded"}
            if is_graphql:
                return 200, {"errors": [error | {"type": "RATE_LIMITED"}]}, headers
            return 403, error, headers
        headers = {"X-RateLimit-Remaining": 1000, "X-RateLimit-Reset": int(time.time()) + 3600}
        if account.scopes is not None:
            headers["X-OAuth-Scopes"] = account.scopes
        if is_graphql:
            call = graphql_api.Call(self._state, account, remaining=1000)
            body = graphql_api.run(call, request.body["query"], request.body.get("variables"))
            if body.get("data") is None:
                self._problems.append(ValueError(body["errors"]))
            request.points = call.points
            return 200, body, headers
        if not request.path.startswith(f"{self._prefix}/repos/"):
            return 404, {"message": "Not Found"}, {}
        path = request.path.removeprefix(self._prefix)
        status, body, more = rest_api.serve(
            self._state, account, self.url, request.method, path, request.body
        )
        return status, body, headers | more

    def _spoilt(self, fault):
        headers = {} if fault.retry_after is None else {"Retry-After": fault.retry_after}
        match fault.what:
            case "hang":
                self._stopping.wait()
                return None
            case "drop":
                return None
            case "garbage":
                return 200, b"<html>Sign in to this network</html>", {}
            case "too_quick":
                error = {"type": "UNPROCESSABLE", "message": "was submitted too quickly"}
                return 200, {"data": None, "errors": [error]}, headers
            case str(kind):
                error = {"type": kind, "message": "Something went wrong"}
                return 200, {"data": None, "errors": [error]}, headers
            case 403 | 429:
                return fault.what, {"message": "You have exceeded a secondary rate limit."}, headers
        return fault.what, b"<html>Server Error</html>", headers


class _Handler(Handler):
    def answer(self):
        double = self.server.double
        size = int(self.headers.get("Content-Length", 0))
        token = self.headers.get("Authorization", "").rpartition(" ")[2]
        reply = None
        if len(raw := self.rfile.read(size)) == size and (raw or self.command != "POST"):
            try:
                reply = double._handle(self.command, self.path, token, raw and json.decode(raw))
            except Exception as problem:
                double._problems.append(problem)
                reply = 500, {"message": repr(problem)}, {}
        if reply is None:
            self.close_connection = True
            return
        status, body, headers = reply
        content = body if isinstance(body, bytes) else json.encode(body)
        kind = "text/html" if isinstance(body, bytes) else "application/json; charset=utf-8"
        self.reply(status, content, headers | {"Content-Type": kind})

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer
