"""A running opencode server. Unlike its database, it knows which permissions are pending."""

import os
import re
from collections.abc import Iterator
from typing import Any

import httpx

from repacket.errors import BadInput, Unavailable
from repacket.evidence.sessions.events import Session, Wanted, open_calls
from repacket.evidence.sessions.readers.opencode import read_export
from repacket.evidence.sessions.readers.records import Record, parse
from repacket.evidence.sessions.reports import ID
from repacket.retry import RetryPolicy

_RETRY = RetryPolicy(attempts=3, seconds=10, first_wait=0.2)
_ALL = {"limit": "100000"}  # the default is the latest 100


def read(url: str, wanted: Wanted) -> Iterator[Iterator[Session]]:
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


class _Server:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def sessions(self, wanted: Wanted) -> Iterator[Session]:
        infos = self._named(wanted) if wanted.sessions else self._listed()
        for info in infos:
            if (info.get("time") or {}).get("updated", wanted.since) >= wanted.since:
                yield self._session(info)

    def _listed(self) -> list[Record]:
        # /session lists only the project that the server was started in.
        for path in ("experimental/session", "session"):
            if isinstance(listed := self._get(path, _ALL), list):
                return listed
        raise BadInput("no opencode server answers there: GET /session gave no list")

    def _named(self, wanted: Wanted) -> list[Record]:
        ids = [id for id in wanted.sessions if re.fullmatch(ID, id)]  # it goes in a path
        found = [info for id in ids if isinstance(info := self._get(f"session/{id}"), dict)]
        if len(found) < len(ids):  # absent, or is this no opencode server at all?
            known = {info["id"] for info in found}
            found += [info for info in self._listed() if info["id"] in set(ids) - known]
        seen = {info["id"] for info in found}
        for info in found:
            for child in self._get(f"session/{info['id']}/children") or ():
                if child["id"] not in seen:
                    seen.add(child["id"])
                    found.append(child)
        return found

    def _session(self, info: Record) -> Session:
        messages = self._get(f"session/{info['id']}/message")
        if not isinstance(messages, list):
            return Session(info["id"], "opencode", info.get("parentID"), damaged=1)
        session = read_export({"info": info, "messages": messages})
        if running := open_calls(session.events):
            # Requests are kept for each project folder.
            folder = {"directory": info["directory"]} if "directory" in info else {}
            asks = [
                a for a in self._get("permission", folder) or () if a["sessionID"] == info["id"]
            ]
            asked = {(ask.get("tool") or {}).get("callID") for ask in asks}
            parts = (part for message in messages for part in message["parts"])
            waiting = {part.get("id") for part in parts if part.get("callID", "") in asked}
            for call in running:
                if call.id in waiting or None in asked:
                    call.purpose = "ask"
        return session

    def _get(self, path: str, query: dict[str, str] | None = None) -> Any:
        """The JSON at `path`, or None if there is none."""
        try:
            response = _RETRY.retrying()(self._request, path, query)
        except Unavailable as error:
            raise BadInput(str(error)) from None
        if response.status_code in (401, 403):
            raise BadInput("the server refused us; set OPENCODE_SERVER_PASSWORD to its password")
        try:
            return parse(response.content) if response.is_success else None
        except ValueError:  # the server answers a path that it does not know with its web page
            return None

    def _request(self, path: str, query: dict[str, str] | None) -> httpx.Response:
        try:
            response = self._client.get(path, params=query)
        except httpx.HTTPError as error:
            raise Unavailable(f"the server did not answer ({type(error).__name__})") from None
        if response.status_code == 429 or response.is_server_error:
            raise Unavailable(f"the server answered HTTP {response.status_code}")
        return response
