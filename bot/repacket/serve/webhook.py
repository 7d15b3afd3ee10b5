"""The HTTP side of `serve`, as an ASGI application. It only notes the task that a webhook names."""

import asyncio
import hmac
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import orjson
from prometheus_client import CONTENT_TYPE_LATEST

from repacket.errors import BadInput
from repacket.serve.inbox import Inbox, task_id
from repacket.serve.monitor import Monitor

MAX_BODY = 2**20
_BODY_SECONDS = 10
_LINGER_SECONDS = 2
_METHODS = {"/webhook": ("POST",), "/healthz": ("GET", "HEAD"), "/metrics": ("GET", "HEAD")}

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


@dataclass
class _Reply:
    status: int
    body: bytes
    headers: dict[str, str]


def _json(status: int, body: object, headers: dict[str, str] | None = None) -> _Reply:
    return _Reply(
        status, orjson.dumps(body), {"content-type": "application/json"} | (headers or {})
    )


def named_task(body: bytes) -> int | None:
    """The task that a database webhook is about. None for a deletion, or for another table."""
    try:
        event = orjson.loads(body)
    except orjson.JSONDecodeError:
        raise BadInput("the body is not JSON") from None
    if not isinstance(event, dict) or event.get("type") not in ("INSERT", "UPDATE", "DELETE"):
        raise BadInput("expected a database webhook, whose `type` is INSERT, UPDATE or DELETE")
    table = event.get("schema", "agent"), event.get("table", "tasks")
    if event["type"] == "DELETE" or table != ("agent", "tasks"):
        return None
    record = event.get("record")
    if not isinstance(record, dict) or (task := task_id(record.get("id"))) is None:
        raise BadInput("`record.id` is not a task's id")
    return task


class Receiver:
    def __init__(self, secret: str, inbox: Inbox, monitor: Monitor) -> None:
        # Digests are compared, so that the time taken does not tell the secret's length either.
        self._digest = sha256(secret.encode()).digest()
        self._inbox = inbox
        self._monitor = monitor

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        body = _chunks(receive)
        reply = await self._route(scope, body)
        headers = reply.headers | {"content-length": str(len(reply.body))}
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": reply.status, "headers": encoded})
        await send({"type": "http.response.body", "body": reply.body, "more_body": True})
        # Hanging up on a sender in mid-body would cost it our answer.
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                async for _ in body:
                    pass
        await send({"type": "http.response.body"})

    async def _route(self, scope: Message, body: AsyncIterator[bytes]) -> _Reply:
        path = scope["path"].rstrip("/")
        if path not in _METHODS:
            return _json(404, {"error": f"no such route; there are {', '.join(_METHODS)}"})
        if scope["method"] not in _METHODS[path]:
            return _json(405, {"error": "wrong method"}, {"allow": ", ".join(_METHODS[path])})
        if path == "/healthz":
            health = self._monitor.health()
            return _json(503 if health["failing"] else 200, health)
        if path == "/metrics":
            return _Reply(200, self._monitor.metrics(), {"content-type": CONTENT_TYPE_LATEST})
        return await self._webhook(dict(scope["headers"]), body)

    async def _webhook(self, headers: dict[bytes, bytes], chunks: AsyncIterator[bytes]) -> _Reply:
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        known = hmac.compare_digest(sha256(secret.strip()).digest(), self._digest)
        if not known or scheme.lower() != b"bearer":
            why = "send the shared secret as `Authorization: Bearer SECRET`"
            return self._refuse(401, why, {"www-authenticate": "Bearer"})
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                body = await _read(chunks, int(headers.get(b"content-length", 0)))
            if body is None:
                return self._refuse(413, "the body is over 1 MiB")
            task = named_task(body)
        except TimeoutError:
            return self._refuse(408, f"the body took over {_BODY_SECONDS} s")
        except BadInput as error:
            return self._refuse(400, str(error))
        if task is None:
            self._monitor.webhook(200, "only inserts and updates of agent.tasks are of use")
        else:
            self._inbox.add([task])
            self._monitor.webhook(202)
        return _json(200 if task is None else 202, {"task": task})

    def _refuse(self, status: int, why: str, headers: dict[str, str] | None = None) -> _Reply:
        self._monitor.webhook(status, why)
        return _json(status, {"error": why}, headers)


async def _chunks(receive: Receive) -> AsyncIterator[bytes]:
    more = True
    while more:
        message = await receive()
        more = message.get("more_body", False)
        yield message.get("body", b"")


async def _read(chunks: AsyncIterator[bytes], declared: int) -> bytes | None:
    """None as soon as the body is known to be too large."""
    if declared > MAX_BODY:
        return None
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_BODY:
            return None
    return bytes(body)
