"""The HTTP routes of `serve`. A webhook is only a hint: it names a task or an issue to look at."""

import asyncio
import hmac
from collections.abc import AsyncIterator
from contextlib import suppress
from hashlib import sha256
from urllib.parse import unquote_to_bytes

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from repacket.errors import BadInput
from repacket.serve.inbox import Inbox
from repacket.serve.monitor import Monitor
from repacket.tracker.authorship import is_repackets
from repacket_packets.issue import IssueRef
from repacket_packets.mapping import TableMapping
from repacket_packets.task_ids import TaskId, task_id
from repacket_packets.values import at, is_repo

MAX_BODY = 2**20
_BODY_SECONDS = 10
_LINGER_SECONDS = 2
_FLEET = ["agent", "tasks"], ["id"]
_CHALLENGE = {"www-authenticate": "Bearer"}


def application(
    secret: str, inbox: Inbox, monitor: Monitor, table: TableMapping | None = None
) -> Starlette:
    async def health(_: Request) -> Response:
        state = monitor.health()
        return JSONResponse(state, 503 if state["failing"] else 200)

    async def metrics(_: Request) -> Response:
        return Response(monitor.metrics(), media_type=CONTENT_TYPE_LATEST)

    async def refusal(_: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    endpoints = {
        "/webhook": ("POST", _WebhookReceiver(secret, inbox, monitor, table).receive),
        "/healthz": ("GET", health),
        "/metrics": ("GET", metrics),
    }
    # A sender of webhooks follows no redirect, so a final slash is served as it is.
    routes = [
        Route(path + slash, endpoint, methods=[method])
        for path, (method, endpoint) in endpoints.items()
        for slash in ("", "/")
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: refusal})


def named_task(body: bytes, table: TableMapping | None = None) -> TaskId | None:
    """The task that a database webhook is about. None for a deletion, or for another table."""
    event = _parsed(body)
    if not isinstance(event, dict) or event.get("type") not in ("INSERT", "UPDATE", "DELETE"):
        raise BadInput("expected a database webhook, whose `type` is INSERT, UPDATE or DELETE")
    (schema, name), [column] = (table.relation, table.paths["id"]) if table else _FLEET
    is_queue = (event.get("schema", schema), event.get("table", name)) == (schema, name)
    if event["type"] == "DELETE" or not is_queue:
        return None
    task = task_id(at(event, "record", column))
    if task is None or not (table or isinstance(task, int)):
        raise BadInput(f"`record.{column}` is not a task's id")
    return task


def named_issue(kind: str, body: bytes) -> IssueRef | None:
    """The issue that a webhook of GitHub's is about. None for other events, and our own comment."""
    if kind not in ("issues", "issue_comment"):
        return None
    if body.startswith(b"payload="):  # a form, which is GitHub's default
        body = unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" "))
    event = _parsed(body)
    repo, number = at(event, "repository", "full_name"), at(event, "issue", "number")
    if not (is_repo(repo) and isinstance(number := task_id(number), int)):
        raise BadInput("the event has no `repository.full_name` or no `issue.number`")
    comment = at(event, "comment", "body")
    return None if isinstance(comment, str) and is_repackets(comment) else IssueRef(repo, number)


def _parsed(body: bytes) -> object:
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError):
        raise BadInput("the body is not JSON") from None


class _WebhookReceiver:
    def __init__(
        self, secret: str, inbox: Inbox, monitor: Monitor, table: TableMapping | None
    ) -> None:
        self._table = table
        self._secret = secret.encode()
        self._inbox = inbox
        self._monitor = monitor

    async def receive(self, request: Request) -> Response:
        chunks = request.stream()
        is_signed = "x-hub-signature-256" in request.headers
        try:
            return await (self._from_github if is_signed else self._from_queue)(request, chunks)
        except BadInput as error:
            refusal = HTTPException(400, str(error))
        except HTTPException as error:
            refusal = error
        self._monitor.webhook(refusal.status_code, refusal.detail)
        # Hanging up on a sender in mid-body would cost it our answer.
        with suppress(TimeoutError, ClientDisconnect):
            async with asyncio.timeout(_LINGER_SECONDS):
                async for _ in chunks:
                    pass
        raise refusal

    async def _from_queue(self, request: Request, chunks: AsyncIterator[bytes]) -> Response:
        scheme, _, given = (
            request.headers.get("authorization", "").encode("latin-1").partition(b" ")
        )
        # Digests are compared, so that the time taken does not tell the secret's length either.
        known = hmac.compare_digest(sha256(given.strip()).digest(), sha256(self._secret).digest())
        if not known or scheme.lower() != b"bearer":
            why = (
                "send the secret as `Authorization: Bearer SECRET`, or give it to GitHub's webhook"
            )
            raise HTTPException(401, why, _CHALLENGE)
        if (task := named_task(await _read(request, chunks), self._table)) is None:
            self._monitor.webhook(200, "only inserts and updates of the queue's table are of use")
            return JSONResponse({"task": None})
        self._inbox.add([task])
        self._monitor.webhook(202)
        return JSONResponse({"task": task}, 202)

    async def _from_github(self, request: Request, chunks: AsyncIterator[bytes]) -> Response:
        body = await _read(request, chunks)
        expected = f"sha256={hmac.digest(self._secret, body, 'sha256').hex()}".encode()
        given = request.headers["x-hub-signature-256"].encode("latin-1")
        if not hmac.compare_digest(given, expected):
            why = "the signature is wrong: give GitHub's webhook REPACKET_WEBHOOK_SECRET"
            raise HTTPException(401, why, _CHALLENGE)
        if issue := named_issue(request.headers.get("x-github-event", ""), body):
            self._inbox.add([issue])
        self._monitor.webhook(status := 202 if issue else 200)
        return JSONResponse({"issue": issue and str(issue)}, status)


async def _read(request: Request, chunks: AsyncIterator[bytes]) -> bytes:
    too_large = HTTPException(413, "the body is over 1 MiB")
    if int(request.headers.get("content-length", 0)) > MAX_BODY:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in chunks:
                body += chunk
                if len(body) > MAX_BODY:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"the body took over {_BODY_SECONDS} s") from None
    except ClientDisconnect:
        raise HTTPException(400, "the sender hung up in mid-body") from None
    return bytes(body)
