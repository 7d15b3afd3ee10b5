"""A running opencode server. Unlike its database, it knows which permissions are pending."""

import os
import re
from collections.abc import Iterator
from typing import TypeVar

import httpx
from msgspec import Raw, Struct, field

from repacket.errors import BadInput, Unavailable
from repacket.evidence.sessions.events import Session, Wanted, open_calls
from repacket.evidence.sessions.findings import ID
from repacket.evidence.sessions.formats.base import Family
from repacket.evidence.sessions.formats.opencode import (
    SessionInfo,
    exported_message,
    read_export,
    session_info,
)
from repacket.evidence.sessions.formats.records import Shape
from repacket.retry import RetryPolicy

T = TypeVar("T")

_ID = re.compile(ID)  # an id goes in a path
_RETRY = RetryPolicy(attempts=3, seconds=10, first_wait=0.2)
_ALL = {"limit": "100000"}  # the default is the latest 100


def read(url: str, wanted: Wanted) -> Iterator[Family]:
    try:
        with httpx.Client(base_url=url, auth=_credentials(url), timeout=30) as client:
            yield _Server(client).sessions(wanted)
    except httpx.InvalidURL as error:
        raise BadInput(f"not a URL ({error})") from None


def _credentials(url: str) -> tuple[str, str] | None:
    password = os.environ.get("OPENCODE_SERVER_PASSWORD")
    if not password or httpx.URL(url).userinfo:
        return None
    return os.environ.get("OPENCODE_SERVER_USERNAME", "opencode"), password


class _AskedTool(Struct):
    call_id: str | None = field(default=None, name="callID")


class _Permission(Struct):
    session_id: str = field(name="sessionID")
    tool: _AskedTool | None = None


_infos = Shape[list[SessionInfo]](list[SessionInfo])
_records = Shape[list[Raw]](list[Raw])
_permissions = Shape[list[_Permission]](list[_Permission])


class _Server:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def sessions(self, wanted: Wanted) -> Family:
        infos = self._named(wanted) if wanted.sessions else self._listed()
        for info in infos:
            if (info.time.updated or wanted.since) >= wanted.since:
                yield self._session(info)

    def _listed(self) -> list[SessionInfo]:
        # /session lists only the project that the server was started in.
        for path in ("experimental/session", "session"):
            if (listed := self._get(_infos, path, _ALL)) is not None:
                return [info for info in listed if _ID.fullmatch(info.id)]
        raise BadInput("no opencode server answers there: GET /session gave no list")

    def _named(self, wanted: Wanted) -> list[SessionInfo]:
        ids = set(filter(_ID.fullmatch, wanted.sessions))
        found = [info for id in sorted(ids) if (info := self._get(session_info, f"session/{id}"))]
        if absent := ids - {info.id for info in found}:  # or is this no opencode server at all?
            found += [info for info in self._listed() if info.id in absent]
        seen = {info.id for info in found}
        for info in found:
            for child in self._get(_infos, f"session/{info.id}/children") or ():
                if child.id not in seen and _ID.fullmatch(child.id):
                    seen.add(child.id)
                    found.append(child)
        return found

    def _session(self, info: SessionInfo) -> Session:
        records = self._get(_records, f"session/{info.id}/message")
        if records is None:
            return Session(info.id, "opencode", info.parent_id, damaged=1)
        session = read_export(info, records)
        if running := open_calls(session.events):
            # Requests are kept for each project folder.
            folder = {"directory": info.directory} if info.directory else {}
            asks = self._get(_permissions, "permission", folder) or ()
            asked = {ask.tool and ask.tool.call_id for ask in asks if ask.session_id == info.id}
            messages = filter(None, map(exported_message.or_none, records))
            waiting = {p.id for m in messages for p in m.parts if p.call_id and p.call_id in asked}
            for call in running:
                if call.id in waiting or None in asked:
                    call.purpose = "ask"
        return session

    def _get(self, shape: Shape[T], path: str, query: dict[str, str] | None = None) -> T | None:
        """What stands at `path`. The server answers one that it does not know with its web page."""
        try:
            response = _RETRY.retrying()(self._request, path, query)
        except Unavailable as error:
            raise BadInput(str(error)) from None
        if response.status_code in (401, 403):
            raise BadInput("the server refused us; set OPENCODE_SERVER_PASSWORD to its password")
        return shape.or_none(response.content) if response.is_success else None

    def _request(self, path: str, query: dict[str, str] | None) -> httpx.Response:
        try:
            response = self._client.get(path, params=query)
        except httpx.HTTPError as error:
            raise Unavailable(f"the server did not answer ({type(error).__name__})") from None
        if response.status_code == 429 or response.is_server_error:
            raise Unavailable(f"the server answered HTTP {response.status_code}")
        return response
