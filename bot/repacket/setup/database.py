"""Installs our schema and the opt-in triggers in the queue's database, or removes them."""

import json
import re
from collections.abc import Sequence
from contextlib import closing
from importlib.resources import files

import psycopg

from repacket.connect import open_queue
from repacket.errors import BadInput
from repacket.queue.postgres import PostgresQueue, connect
from repacket.queue.schema import SCHEMA_VERSION, grants, install_script, queue_script
from repacket.settings import Environment, Settings
from repacket.setup.proposal import advice
from repacket_packets.policy import Policy

_SQL = files("repacket.setup") / "sql"
# Names and addresses are held to characters that mean nothing in SQL.
_REPO = re.compile(r"\w[\w.-]*/(?!\.+$)[\w.-]+", re.ASCII)
_URL = re.compile(r"https?://[\w.:/-]+", re.ASCII)
_WAYS = (
    "Give --database-url (on Supabase, the session pooler's string under Connect), or run the "
    "output of `repacket init --print` in the SQL editor and then `repacket init --only files`."
)


class NoQueue(BadInput):
    """The database lacks the fleet's queue. `proposal` is a mapping of a table that it has."""

    def __init__(self, advice: str, proposal: str) -> None:
        super().__init__(f"Nothing was installed. {advice}")
        self.proposal = proposal


def dispatch_target(api_url: str, repo: str, also_for: Sequence[str]) -> dict[str, list[str]]:
    """The address that starts `repo`'s workflow, with the other repositories that it reviews."""
    for name in (repo, *also_for):
        if not _REPO.fullmatch(name):
            raise BadInput(f"--dispatch and --dispatch-for take OWNER/REPO, not {name!r}.")
    if not _URL.fullmatch(api_url):
        raise BadInput("GITHUB_API_URL is not a plain http(s) URL.")
    return {f"{api_url}/repos/{repo}/dispatches": [name.lower() for name in also_for]}


def setup_script(
    policy: Policy, *, with_queue: bool, notify: bool, dispatch: dict[str, list[str]]
) -> str:
    """All the SQL of `init`: any new queue, our schema, and the triggers, new or to upgrade."""
    if policy.table and with_queue:
        raise BadInput("--with-queue installs a new queue, and [table] maps one that you have.")
    if policy.table and dispatch:
        raise BadInput(
            "--dispatch does not apply to a table that [table] maps. Use the scheduled workflow, "
            "or `repacket serve` with a webhook or --notify."
        )
    renamed = {old.lower(): policy.canonical(old) for old in policy.renamed_repos}
    renamed = {old: new for old, new in renamed.items() if all(map(_REPO.fullmatch, (old, new)))}
    values = {"ASKED": dispatch, "CURRENT_NAMES": renamed}
    triggers = [
        _read("waking") if notify or dispatch else "",
        re.sub("|".join(values), lambda name: json.dumps(values[name[0]]), _read("dispatch")),
        _read("notify") if notify else "",
    ]
    scripts = [
        queue_script() if with_queue else "",
        install_script(policy.table),
        *([_read("notify_own_table") * notify] if policy.table else triggers),
        grants("repacket"),  # new functions are open to everyone until the grants are set again
    ]
    return "\n".join(filter(None, scripts))


def removal_script() -> str:
    return _read("remove")


def install(
    settings: Settings,
    environment: Environment,
    script: str,
    *,
    with_queue: bool,
    adds_triggers: bool,
) -> str:
    """Return a sentence on what was done."""
    if settings.embedded or settings.database_url:
        with closing(open_queue(settings, environment)) as queue:
            assert isinstance(queue, PostgresQueue)
            if not (with_queue or settings.table) and (
                found := settings.retry.retrying()(advice, queue)
            ):
                raise NoQueue(*found)
            queue.install(script)
        serves = f", for the table {settings.table.name}" if settings.table else ""
        return f"Installed version {SCHEMA_VERSION} of the schema `repacket`{serves}."
    if not settings.broker_url:
        return _confirm_over_rest(settings, environment, adds_more=with_queue or adds_triggers)
    if with_queue or settings.table:
        raise BadInput("--with-queue and [table] are for a database; a broker is a queue already.")
    if adds_triggers:
        raise BadInput("--notify and --dispatch are Postgres triggers; a broker has none.")
    return "A broker needs no schema."


def remove(settings: Settings) -> str:
    """Return what was done, and what is left to do."""
    if settings.embedded:
        raise BadInput(f"The embedded queue is the folder {settings.home / 'queue'}: delete that.")
    if not settings.database_url:
        raise BadInput(
            "--remove needs --database-url. Or run the output of `repacket init --remove --print` "
            "in the SQL editor. A broker holds no schema of ours."
        )
    try:
        with connect(settings.database_url.get_secret_value()) as connection:
            connection.execute(removal_script().encode())
    except psycopg.Error as error:
        raise BadInput(f"Nothing was removed: {error.diag.message_primary or error}.") from None
    return (
        "Removed repacket's triggers, functions and history. The tasks are as they were.\n"
        "On Supabase, the schema `repacket` is left, empty: the whole REST API fails while an "
        "exposed schema is missing. Take it off the exposed schemas in the Data API settings, and "
        "only then run: drop schema if exists repacket;"
    )


def _confirm_over_rest(settings: Settings, environment: Environment, *, adds_more: bool) -> str:
    if not (environment.supabase_url or environment.supabase_key):
        raise BadInput(f"There is no database to install into. {_WAYS}")
    cannot = f"Supabase's REST key cannot install anything. {_WAYS}"
    if adds_more:
        raise BadInput(cannot)
    try:
        with closing(open_queue(settings, environment)) as queue:
            queue.inspect()
    except BadInput as error:
        raise BadInput(f"{cannot}\nWith that key: {error}") from None
    return f"Version {SCHEMA_VERSION} of the schema `repacket` is already installed."


def _read(name: str) -> str:
    return (_SQL / f"{name}.sql").read_text("utf-8")
