"""Asks the endpoint one question about one text, and pays for no answer twice."""

import json
import math
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from repacket.endpoint.prompts import UNSURE, request
from repacket.errors import BadInput, RepacketError, Unavailable
from repacket.retry import RetryPolicy
from repacket_packets.reader.base import Topic
from repacket_packets.text.redact import redact

_SHORTEST_QUOTE = 3  # characters, unless the text itself is shorter
_ONE_RETRY = RetryPolicy(attempts=2, seconds=math.inf)
_LONGEST_PAUSE = 60  # seconds that a Retry-After header may ask for


class Nonsense(RepacketError):
    """The endpoint answered, but not in a way that counts."""


class Judgement(BaseModel):
    quote: str
    answer: str


class Endpoint:
    def __init__(
        self, url: str, model: str, key: str | None, *, timeout: float, most: int, store: Path
    ) -> None:
        if not url.startswith(("http://", "https://")):
            raise BadInput("REPACKET_READER_URL must start with http:// or https://.")
        self.model = model
        self.requests = 0  # in this run
        self._url = f"{url.rstrip('/')}/chat/completions"
        self._timeout, self._most = timeout, most
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx.Client(headers=headers, timeout=timeout, follow_redirects=True)
        self._store = store
        self._down: Unavailable | None = None

    def begin_run(self) -> None:
        self.requests, self._down = 0, None

    def ask(self, topic: Topic[Any], words: str, *, afresh: bool = False) -> Judgement:
        """Raises `Unavailable` or `Nonsense`. The text is redacted before it leaves."""
        words = redact(words)
        arguments = {"model": self.model, **request(topic, words)}
        digest = sha256(json.dumps(arguments).encode()).hexdigest()
        if not afresh and (
            rows := self._sql("select reply from readings where digest = ?", digest)
        ):
            return Judgement.model_validate_json(rows[0][0])
        reply = _checked(self._complete(arguments), topic, words)
        self._sql("insert or replace into readings values (?, ?)", digest, reply.model_dump_json())
        return reply

    def _complete(self, arguments: dict[str, Any]) -> str:
        if self.requests >= self._most:
            raise Unavailable(f"this run has made its {self._most} requests (reader_max_requests)")
        if self._down:  # one time-out is enough for a run
            raise self._down
        self.requests += 1
        try:
            response = _ONE_RETRY.retrying()(self._post, arguments)
            return str(response.json()["choices"][0]["message"]["content"])
        except Unavailable as error:
            self._down = error
            raise
        except (ValueError, LookupError, TypeError):
            raise Nonsense("its reply is no chat completion") from None

    def _post(self, arguments: dict[str, Any]) -> httpx.Response:
        try:
            response = self._client.post(self._url, json=arguments)
        except httpx.TimeoutException:
            late = f"it did not answer in {self._timeout:g} s (reader_timeout)"
            raise Unavailable(late) from None
        except (httpx.RequestError, httpx.InvalidURL):
            raise Unavailable("it cannot be reached") from None
        if response.status_code in (400, 413, 422):  # this text is at fault, or the form
            raise Nonsense(f"it refused the request: {redact(response.text)[:300]}")
        if not response.is_success:
            asked = response.headers.get("retry-after", "")
            pause = min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else None
            raise Unavailable(f"it answered with HTTP {response.status_code}", retry_after=pause)
        return response

    def _sql(self, statement: str, *values: str) -> list[Any]:
        self._store.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._store, timeout=30)) as store, store:
                store.execute("create table if not exists readings (digest primary key, reply)")
                return store.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise Unavailable(
                f"{self._store} cannot be used, and may be deleted: {error}"
            ) from None


def _checked(content: str, topic: Topic[Any], words: str) -> Judgement:
    try:
        # A server that cannot enforce the form may put a fence around it.
        reply = Judgement.model_validate_json(content[content.find("{") : content.rfind("}") + 1])
    except ValidationError:
        raise Nonsense("its answer is not the JSON that was asked for") from None
    if reply.answer not in (*topic.answers, UNSURE):
        raise Nonsense("its answer is none of those that it was offered")
    quote, text = (" ".join(part.lower().split()) for part in (reply.quote, words))
    is_quote = quote in text and len(quote) >= min(_SHORTEST_QUOTE, len(text))
    if not is_quote and reply.answer != UNSURE:
        raise Nonsense("its quote does not stand in the text")
    return reply
