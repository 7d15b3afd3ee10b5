"""The queue, reached through Supabase's REST API."""

from collections.abc import Mapping, Sequence
from typing import Any

import httpx
from postgrest import APIError
from supabase import ClientOptions, SupabaseException, create_client

from repacket.errors import BadInput, Unavailable
from repacket.queue.sql_errors import NoSchema, explain
from repacket.queue.sql_queue import DEFAULT_ENQUEUER, SqlQueue
from repacket.retry import RetryPolicy
from repacket_packets.labels import ENDED

_TIMEOUT = httpx.Timeout(60, connect=10)


class SupabaseQueue(SqlQueue):
    def __init__(
        self, url: str, key: str, retry: RetryPolicy, enqueuer: str = DEFAULT_ENQUEUER
    ) -> None:
        super().__init__(retry, enqueuer)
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

    def fleet_rows(self, after: int, keys: Sequence[str] | None) -> list[dict[str, Any]]:
        rows = self._client.schema("agent").table("tasks").select("*").gt("id", after)
        rows = (
            rows.not_.in_("status", sorted(ENDED)) if keys is None else rows.in_("dedupe_key", keys)
        )
        try:
            return list(self._execute(rows.order("id").limit(500)))
        except NoSchema:
            raise BadInput(
                "Supabase does not expose the schema `agent`, which holds the queue. Add it to the "
                "exposed schemas in the project's Data API settings, or give --database-url."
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
