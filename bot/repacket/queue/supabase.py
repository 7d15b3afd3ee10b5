"""The queue, reached through Supabase's REST API."""

from collections.abc import Mapping
from typing import Any

import httpx
from postgrest import APIError
from supabase import ClientOptions, SupabaseException, create_client

from repacket.errors import BadInput, Unavailable
from repacket.queue.sql_errors import NoSchema, explain
from repacket.queue.sql_queue import DEFAULT_ENQUEUER, RowQuery, SqlQueue
from repacket.retry import RetryPolicy
from repacket_packets.mapping import TableMapping

_TIMEOUT = httpx.Timeout(60, connect=10)


class SupabaseQueue(SqlQueue):
    def __init__(
        self,
        url: str,
        key: str,
        retry: RetryPolicy,
        enqueuer: str = DEFAULT_ENQUEUER,
        table: TableMapping | None = None,
    ) -> None:
        super().__init__(retry, enqueuer, table)
        self._status = 0
        self._http = httpx.Client(timeout=_TIMEOUT, event_hooks={"response": [self._note_status]})
        options = ClientOptions(schema="repacket", httpx_client=self._http)
        try:
            self._client = create_client(url, key, options)
        except (SupabaseException, ValueError):
            raise BadInput(
                "SUPABASE_URL is not a URL. Expected the form https://PROJECT.supabase.co."
            ) from None

    def close(self) -> None:
        self._http.close()

    def _note_status(self, response: httpx.Response) -> None:
        # The client's errors leave the status out, and the gateway's own errors have no code.
        self._status = response.status_code

    def _send(self, function: str, argument: Mapping[str, Any]) -> Any:
        return self._execute(self._client.rpc(function, {"p": argument}))

    def rows(self, query: RowQuery) -> list[dict[str, Any]]:
        schema, table = query.relation
        *path, last = map(_quoted, query.path)
        rows = self._client.schema(schema).table(table).select("*")
        # The client would quote these names once more, so they go straight into the query.
        listed = f"{'not.' * query.negated}in.({','.join(map(_quoted, query.values))})"
        filters = {f"{'->'.join(path)}->>{last}" if path else last: listed}
        filters |= {} if query.after is None else {_quoted(query.id): f"gt.{query.after}"}
        rows.request.params = rows.request.params.merge(filters)
        try:
            return list(self._execute(rows.order(_quoted(query.id)).limit(query.limit)))
        except NoSchema:
            raise BadInput(
                f"Supabase does not expose the schema `{schema}`, which holds the queue. Add it to "
                "the exposed schemas in the project's Data API settings, or give --database-url."
            ) from None

    def _execute(self, request: Any) -> Any:
        try:
            reply = request.execute().data
        except httpx.TransportError as error:
            raise Unavailable(f"Supabase cannot be reached: {error}") from None
        except APIError as error:
            code, message = str(error.code or self._status), error.message or "no message"
            if code != str(self._status):
                raise explain(code, message) from None
            if self._status in (401, 403):
                raise explain("28000", message) from None
            if self._status >= 500 or self._status in (408, 429):
                raise Unavailable(f"Supabase answered {self._status}: {message}") from None
            reply = message
        if isinstance(reply, str):
            raise BadInput(
                f"SUPABASE_URL does not lead to a Supabase API (it answered {self._status}). "
                "Expected the form https://PROJECT.supabase.co."
            )
        return reply


def _quoted(word: str) -> str:
    """A name or a value, as PostgREST's filters take it."""
    escaped = word.replace("\\", "\\\\").replace('"', '\\"')
    is_plain = word.replace("_", "").isalnum() and word not in (
        "select",
        "order",
        "limit",
        "offset",
    )
    return word if is_plain else f'"{escaped}"'
