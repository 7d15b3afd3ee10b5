"""One request at a time to GitHub, with each failure turned into an error of ours."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
import msgspec
from githubkit import GitHubCore, TokenAuthStrategy
from githubkit.exception import RequestError, RequestFailed
from tenacity import retry_if_not_exception_type

from repacket.errors import BadInput, Refused, Unavailable
from repacket.retry import RetryPolicy
from repacket.tracker.base import OutOfWrites, WriteLimits
from repacket.tracker.github.limits import WriteBudget, span

T = TypeVar("T")
Json = dict[str, Any]

_DEFAULT_PAUSE = 60  # what GitHub asks for when a limit names no time
_LIMIT_WORDS = re.compile(r"rate limit|abuse detection|submitted too quickly", re.IGNORECASE)
_FINAL_ERRORS = frozenset({"FORBIDDEN", "UNPROCESSABLE", "ARCHIVED", "INSUFFICIENT_SCOPES"})
_URL_HINT = "Check GITHUB_API_URL; for Enterprise Server it is https://HOST/api/v3."


class NotFound(Refused):
    """The thing is gone, or hidden from this token: GitHub does not always say which."""


@dataclass(frozen=True, slots=True)
class GraphqlReply:
    """GraphQL answers 200 with whatever it could resolve, and an error for each other part."""

    data: Json
    errors: list[Json]
    headers: httpx.Headers

    def whole(self) -> Json:
        """The data, if no part failed."""
        if self.errors:
            raise failure(self.errors[0])
        return self.data


class _KeptAlive(GitHubCore[TokenAuthStrategy]):
    """githubkit keeps a connection only in the thread that opened it; ours serves them all."""

    _client: httpx.Client | None = None

    def open(self, stack: ExitStack) -> None:
        self._client = stack.enter_context(super().get_sync_client())

    @contextmanager
    def get_sync_client(self) -> Iterator[httpx.Client]:
        assert self._client
        yield self._client


class GitHubClient:
    """Uses githubkit's plain `request`, which loads none of its generated models."""

    def __init__(
        self, token: str, api_url: str, retry: RetryPolicy, limits: WriteLimits, timeout: float
    ) -> None:
        self.requests = 0
        self.budget = WriteBudget(limits)
        self._retry = retry
        self._paused_until: dict[str, float] = {}
        base = _base_url(api_url)
        self._host = httpx.URL(base).netloc.decode()
        self._graphql_url = f"{base.removesuffix('/v3')}/graphql"
        self._github = _KeptAlive(
            _clean_token(token),
            base_url=base,
            user_agent="repacket",
            timeout=timeout,
            http_cache=False,
            auto_retry=False,  # it would post a comment again after a 502
            event_hooks={"request": [self._count]},
        )
        self._open = ExitStack()
        self._github.open(self._open)

    def close(self) -> None:
        self._open.close()

    def with_retries(self, call: Callable[..., T], *args: Any) -> T:
        """Retry a call that is safe to repeat. Our own limit is never waited for."""
        retrying = self._retry.retrying()
        retrying.retry &= retry_if_not_exception_type(OutOfWrites)
        return retrying(call, *args)

    def graphql(self, document: str, variables: Json) -> GraphqlReply:
        lane = "write" if document.startswith("mutation") else "graphql"
        request = {"query": document, "variables": variables}
        response = self._send(lane, "POST", self._graphql_url, request)
        if response.status_code in (404, 405):
            raise BadInput(f"{self._host} has no GraphQL API at that address. {_URL_HINT}")
        body = self._json(response)
        if not isinstance(body, dict) or not (body.get("data") or body.get("errors")):
            raise Unavailable(f"{self._host} sent a GraphQL reply with nothing in it.")
        reply = GraphqlReply(body.get("data") or {}, body.get("errors") or [], response.headers)
        for error in reply.errors:
            if error.get("type") in ("RATE_LIMIT", "RATE_LIMITED") or _LIMIT_WORDS.search(
                sentence(error)
            ):
                raise self._pause(lane, response)
            if (error.get("extensions") or {}).get("code") == "undefinedField":
                raise BadInput(f"The GitHub at {self._host} is too old: {sentence(error)}")
        return reply

    def query(self, document: str, variables: Json) -> Json:
        """One attempt, of which every part must succeed."""
        return self.graphql(document, variables).whole()

    def rest(self, method: str, path: str, body: Json | None = None) -> Any:
        return self._json(self._send("rest" if method == "GET" else "write", method, path, body))

    def _count(self, _: httpx.Request) -> None:
        self.requests += 1

    def _send(self, lane: str, method: str, url: str, body: Json | None) -> httpx.Response:
        if (wait := self._paused_until.get(lane, 0) - time.monotonic()) > 0:
            raise _limited(wait)
        if lane == "write":
            self.budget.spend()
        try:
            return self._github.request(method, url, json=body).raw_response
        except RequestFailed as error:
            response = error.response.raw_response
        except RequestError as error:
            cause = str(error.exc) or type(error.exc).__name__
            raise Unavailable(f"GitHub at {self._host} did not answer: {cause}") from None
        status = response.status_code
        if status == 401:
            raise BadInput(
                f"GitHub at {self._host} rejected the token. It is wrong, revoked or expired "
                "(an App's token lasts an hour): set GITHUB_TOKEN to a working one."
            )
        if status == 429 or (status == 403 and _is_limit(response)):
            raise self._pause(lane, response)
        if status >= 500 or status == 408:
            raise Unavailable(
                f"GitHub at {self._host} answered {status} {response.reason_phrase}.",
                retry_after=_seconds(response, "retry-after"),
            )
        return response

    def _json(self, response: httpx.Response) -> Any:
        try:
            body = msgspec.json.decode(response.content)
        except (ValueError, RecursionError):
            body = None
        if response.is_error:
            said = sentence(body) if isinstance(body, dict) else f"{response.reason_phrase}."
            kind = NotFound if response.status_code in (404, 410) else Refused
            raise kind(f"GitHub answered {response.status_code}: {said}")
        if body is None:
            raise Unavailable(f"{self._host} did not answer with JSON. {_URL_HINT}")
        return body

    def _pause(self, lane: str, response: httpx.Response) -> Unavailable:
        """GitHub may ban a client that goes on asking, so later calls fail without a request."""
        wait = _seconds(response, "retry-after")
        reset = _seconds(response, "x-ratelimit-reset")
        if wait is None and reset and response.headers.get("x-ratelimit-remaining") == "0":
            wait = max(reset - time.time(), 1)
        wait = _DEFAULT_PAUSE if wait is None else wait
        self._paused_until[lane] = time.monotonic() + wait
        return _limited(wait)


def failure(error: Json) -> Refused | Unavailable:
    message = f"GitHub answered: {sentence(error)}"
    if error.get("type") == "NOT_FOUND":
        return NotFound(message)
    return Refused(message) if error.get("type") in _FINAL_ERRORS else Unavailable(message)


def sentence(error: Json) -> str:
    return " ".join(str(error.get("message", "no reason given"))[:400].split()).rstrip(".") + "."


def _limited(wait: float) -> Unavailable:
    return Unavailable(
        f"GitHub's rate limit is reached; it lifts in {span(wait)}.", retry_after=wait
    )


def _is_limit(response: httpx.Response) -> bool:
    return (
        "retry-after" in response.headers
        or response.headers.get("x-ratelimit-remaining") == "0"
        or bool(_LIMIT_WORDS.search(response.text))
    )


def _seconds(response: httpx.Response, header: str) -> float | None:
    value = response.headers.get(header, "")
    return float(value) if value.isdecimal() else None


def _clean_token(token: str) -> str:
    # The HTTP library would quote a token that it cannot send in its own error.
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise BadInput(
            "GITHUB_TOKEN is empty, or has spaces or other characters that no token has."
        )
    return token


def _base_url(api_url: str) -> str:
    try:
        url = httpx.URL(api_url.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise BadInput(f"The address of GitHub's API is not a plain http(s) URL. {_URL_HINT}")
    return str(url).rstrip("/")
