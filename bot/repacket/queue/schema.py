"""The SQL that `repacket init` installs."""

import json
from importlib.resources import files
from importlib.resources.abc import Traversable

from repacket_packets.mapping import TableMapping

_SQL = files("repacket.queue") / "sql"

_PREAMBLE = """\
-- repacket's own schema. Safe to run again: it adds what is missing and keeps all data.
select pg_advisory_xact_lock(hashtext('repacket schema'));
create schema if not exists repacket;
create table if not exists repacket.migrations (
  version int primary key, applied_at timestamptz not null default now());
alter table repacket.migrations enable row level security;

"""

_TABLE_FAULTS = """\
create or replace function repacket.table_faults(p jsonb) returns json
language sql stable set search_path = '' as $$
{}$$;
"""

_ONCE = """\
do $migration$ begin
if not exists (select from repacket.migrations where version = {version}) then

{sql}
insert into repacket.migrations (version) values ({version});
end if;
end $migration$;
"""


def _in_order(folder: str) -> list[Traversable]:
    return sorted((_SQL / folder).iterdir(), key=lambda file: file.name)


# A released migration is never edited, and a change to any function comes with a new one.
SCHEMA_VERSION = len(_in_order("migrations"))


def script(name: str) -> str:
    return expanded(_SQL / f"{name}.sql")


def expanded(file: Traversable) -> str:
    """The file's SQL, with the one expression that several files share."""
    shared = (_SQL / "allowed_words.sql").read_text("utf-8").partition("\n")[2]
    return file.read_text("utf-8").replace("ALLOWED_WORDS", shared.rstrip())


def grants(schema: str) -> str:
    return script("grants").replace("SCHEMA", schema)


def queue_script() -> str:
    """Installs a queue like the fleet's in a database that has none."""
    return "\n".join([script("new_queue").replace("QUEUE", script("fleet")), grants("agent")])


def install_script(table: TableMapping | None = None) -> str:
    """Brings a database from any earlier version, or from none, to this one."""
    # With no dollar sign in it, no name can end the quotes around it.
    mapping = json.dumps(table and table.to_check()).replace("$", r"\u0024")
    bind = script("bind").replace("VERSION", str(SCHEMA_VERSION)).replace("MAPPING", mapping)
    migrations = [
        _ONCE.format(version=version, sql=file.read_text("utf-8"))
        for version, file in enumerate(_in_order("migrations"), start=1)
    ]
    seam = _in_order("own_table" if table else "fleet_table")
    functions = map(expanded, (*seam, *_in_order("functions")))
    faults = _TABLE_FAULTS.format(script("table_faults"))
    return "\n".join([_PREAMBLE, faults, bind, *migrations, *functions, grants("repacket")])
