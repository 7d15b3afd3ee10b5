"""Asks the endpoint one question about one text, and pays for no answer twice."""

import json
import sqlite3
from contextlib import closing
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from repacket.endpoint.prompts import UNSURE, request
from repacket.errors import BadInput, RepacketError, Unavailable
from repacket_packets.reader.base import Topic
from repacket_packets.text.redact import redact

if TYPE_CHECKING:
    from openai import OpenAI

_SHORTEST_QUOTE = 3  # characters, unless the text itself is shorter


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
        self._url, self._key, self._timeout, self._most = url, key, timeout, most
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
        from openai import APIStatusError, APITimeoutError, OpenAIError

        if self.requests >= self._most:
            raise Unavailable(f"this run has made its {self._most} requests (reader_max_requests)")
        if self._down:  # one time-out is enough for a run
            raise self._down
        self.requests += 1
        try:
            response = self._client.chat.completions.with_raw_response.create(**arguments)
            return str(json.loads(response.content)["choices"][0]["message"]["content"])
        except APITimeoutError:
            self._down = Unavailable(f"it did not answer in {self._timeout:g} s (reader_timeout)")
        except APIStatusError as error:
            if error.status_code in (400, 413, 422):  # this text is at fault, or the form
                raise Nonsense(f"it refused the request: {error.message[:300]}") from None
            self._down = Unavailable(f"it answered with HTTP {error.status_code}")
        except OpenAIError:
            self._down = Unavailable("it cannot be reached")
        except (ValueError, LookupError, TypeError):
            raise Nonsense("its reply is no chat completion") from None
        raise self._down

    @cached_property
    def _client(self) -> "OpenAI":
        from openai import OpenAI

        # The key is always given, lest the client send one that it finds in OPENAI_API_KEY.
        key = self._key or "none"
        return OpenAI(base_url=self._url, api_key=key, timeout=self._timeout, max_retries=1)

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
