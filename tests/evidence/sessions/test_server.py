"""A running opencode server, played by a small one on loopback that answers as 1.19 does."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from repacket.errors import BadInput
from tests.evidence.sessions.opencode_store import messages
from tests.evidence.sessions.script import ANSWER, HANG, PROMPT, START, STEP, report, reports


class OpencodeHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        self.server.asked.append(path)
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if self.headers["Authorization"] != self.server.authorization:
            status = 401
        routes = self.server.routes
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(routes[path]).encode() if path in routes else b"<html>")

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("OPENCODE_SERVER_PASSWORD", raising=False)
    top, kid, done = {"id": "ses_top"}, {"id": "ses_kid", "parentID": "ses_top"}, {"id": "ses_done"}
    asking = messages([PROMPT, HANG], "ses_kid", START + 2 * STEP)
    with ThreadingHTTPServer(("127.0.0.1", 0), OpencodeHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.asked, server.statuses, server.authorization = [], [], None
        server.routes = {
            "/session": [top, kid, done],
            "/session/ses_top": top,
            "/session/ses_top/children": [kid],
            "/session/ses_top/message": messages([PROMPT, HANG], "ses_top"),
            "/session/ses_kid/message": asking,
            "/session/ses_done/message": messages([PROMPT, ANSWER], "ses_done"),
            "/permission": [
                {"sessionID": "ses_kid", "tool": {"callID": asking[1]["parts"][1]["callID"]}}
            ],
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_server_tells_a_pending_permission_from_a_hung_tool(server):
    found = {each.session: each.patterns for each in reports(server.url)}

    assert found == {"ses_top": ("orphan_ask",), "ses_kid": ("orphan_ask",), "ses_done": ()}


def test_only_a_named_session_and_its_children_are_fetched(server):
    found = report(server.url, sessions=["ses_top", "../config", "a/../../config"])

    assert (found.store, found.findings[0].child) == ("opencode-server", "ses_kid")
    assert not [path for path in server.asked if "ses_done" in path or "config" in path]


def test_a_passing_fault_is_retried_and_a_lasting_one_named(server):
    server.statuses = [503]
    assert len(reports(server.url)) == 3

    server.statuses = [500] * 3
    with pytest.raises(BadInput, match="HTTP 500"):
        reports(server.url)


def test_the_password_is_sent_and_never_shown(server, monkeypatch):
    server.authorization = "Basic " + base64.b64encode(b"opencode:right").decode()
    with pytest.raises(BadInput, match="OPENCODE_SERVER_PASSWORD") as refusal:
        reports(server.url.replace("//", "//opencode:wrong@"))
    assert "wrong" not in str(refusal.value)

    monkeypatch.setenv("OPENCODE_SERVER_PASSWORD", "right")
    assert len(reports(server.url)) == 3


@pytest.mark.parametrize("sessions", [[], ["ses_top"]])
def test_another_kind_of_server_is_refused(server, sessions):
    server.routes = {}

    with pytest.raises(BadInput, match="no opencode server"):
        reports(server.url, sessions=sessions)
