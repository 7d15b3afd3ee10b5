"""One request to the broker, and its failures as errors of ours."""

import json
import ssl
from typing import Any

import httpx

from repacket.errors import BadInput, Refused, Unavailable
from repacket.retry import RetryPolicy
from repacket_packets.values import one_line, texts

WORKER = "repacket"  # our name in the broker's rows and events

_UNIX = "unix://"
# A write that we stop waiting for may still land. This stays under the margin of a hold.
_TIMEOUT = httpx.Timeout(100, connect=5)
_PASSING = (3, 4)  # exit codes: not ready, and a failure of its store


class UnknownVerb(Refused):
    """The broker's build is older than this verb."""


class BrokerClient:
    def __init__(self, url: str, token: str, retry: RetryPolicy) -> None:
        # Certificates are slow to load, so plain HTTP gets a context that trusts none.
        verify = url.lower().startswith("https:") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        transport = None
        if url.startswith(f"{_UNIX}/"):
            self._where, address = url, httpx.URL("http://localhost")
            transport = httpx.HTTPTransport(uds=url.removeprefix(_UNIX), verify=verify)
        else:
            address = _address(url)
            self._where = f"{address.scheme}://{address.netloc.decode()}"
        self.retry = retry
        self._http = httpx.Client(
            base_url=address,
            headers={"X-Agent-Token": token, "Content-Type": "application/json"},
            transport=transport,
            timeout=_TIMEOUT,
            verify=verify,
        )

    def ask(self, verb: str, **arguments: Any) -> dict[str, Any]:
        """For a request that is safe to repeat."""
        return self.retry.retrying()(self.send, verb, **arguments)

    def send(self, verb: str, **arguments: Any) -> dict[str, Any]:
        given = {name: value for name, value in arguments.items() if value is not None}
        # The broker refuses half a surrogate pair, which text from an issue or a store may hold.
        content = json.dumps(given, ensure_ascii=False, default=str).encode(errors="replace")
        try:
            response = self._http.post(f"/{verb}", content=content)
        except httpx.RequestError as error:
            raise Unavailable(
                f"The broker at {self._where} did not answer ({error or type(error).__name__}). "
                "Check the URL, and that this machine is on the broker's network."
            ) from error
        reply = self._envelope(response)
        if reply["ok"]:
            return reply
        why = one_line("; ".join(texts(reply.get("errors")) or texts(reply.get("error"))), 500)
        if reply.get("exit") in _PASSING:
            raise Unavailable(f"The broker at {self._where} cannot serve /{verb} now: {why}")
        if why.startswith("unknown command"):
            raise UnknownVerb(f"the broker's build has no /{verb}; upgrade the broker")
        raise Refused(why)

    def close(self) -> None:
        self._http.close()

    def _envelope(self, response: httpx.Response) -> dict[str, Any]:
        status = response.status_code
        if status in (401, 403):
            raise BadInput(
                f"The broker at {self._where} refused the token. Check REPACKET_BROKER_TOKEN."
            )
        try:
            reply = response.json()
        except (ValueError, RecursionError):
            reply = None
        if isinstance(reply, dict) and "ok" in reply:
            return reply
        if status in (200, 408, 429) or status >= 500:
            raise Unavailable(
                f"{self._where} answered HTTP {status}, with no reply of the broker's. Check "
                "the URL, and that the broker is running."
            )
        raise BadInput(f"{self._where} answered HTTP {status}, as no broker does. Check the URL.")


def _address(url: str) -> httpx.URL:
    try:
        if (address := httpx.URL(url)).scheme in ("http", "https") and address.host:
            return address
    except httpx.InvalidURL:
        pass
    raise BadInput("The broker's URL must be http://HOST:PORT, https://HOST or unix:///PATH.")
