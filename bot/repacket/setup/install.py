"""Putting our schema in the queue's database, where the way to it allows."""

from collections.abc import Sequence
from contextlib import closing

from repacket.connect import open_queue
from repacket.errors import BadInput, Refused
from repacket.queue.postgres import PostgresQueue
from repacket.queue.schema import SCHEMA_VERSION
from repacket.settings import Environment, Settings

_WAYS = (
    "Give --database-url (on Supabase, the string under Connect), or run the output of "
    "`repacket init --print` in the SQL editor and then `repacket init --only files`."
)


def install(settings: Settings, environment: Environment, triggers: Sequence[str]) -> str:
    """Return a sentence on what was done."""
    if not (settings.embedded or settings.database_url or settings.broker_url):
        return _confirm_over_rest(settings, environment, triggers)
    if settings.broker_url and not (settings.embedded or settings.database_url):
        if triggers:
            raise BadInput("--notify and --dispatch are Postgres triggers; a broker has none.")
        return "A broker needs no schema."
    with closing(open_queue(settings, environment)) as queue:
        assert isinstance(queue, PostgresQueue)
        try:
            queue.install(*triggers)
        except Refused as error:
            raise BadInput(f"Nothing was installed: {error}.") from None
    return f"Installed version {SCHEMA_VERSION} of the schema `repacket`."


def _confirm_over_rest(
    settings: Settings, environment: Environment, triggers: Sequence[str]
) -> str:
    if not (environment.supabase_url or environment.supabase_key):
        raise BadInput(f"There is no database to install into. {_WAYS}")
    cannot = f"Supabase's REST key cannot install anything. {_WAYS}"
    if triggers:
        raise BadInput(cannot)
    try:
        with closing(open_queue(settings, environment)) as queue:
            queue.inspect()
    except BadInput as error:
        raise BadInput(f"{cannot}\nWith that key: {error}") from None
    return f"Version {SCHEMA_VERSION} of the schema `repacket` is already installed."
