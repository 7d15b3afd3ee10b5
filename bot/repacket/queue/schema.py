"""The SQL that `repacket init` installs."""

from importlib.resources import files
from importlib.resources.abc import Traversable

_SQL = files("repacket.queue") / "sql"

_PREAMBLE = """\
-- repacket's own schema. Safe to run again: it adds what is missing and keeps all data.
select pg_advisory_xact_lock(hashtext('repacket schema'));
create schema if not exists repacket;
create table if not exists repacket.migrations (
  version int primary key, applied_at timestamptz not null default now());
alter table repacket.migrations enable row level security;

do $$ begin
  if to_regclass('agent.tasks') is null then
    raise 'this database has no table agent.tasks: it is not the one that holds the queue';
  elsif exists (select from repacket.migrations where version > {version}) then
    raise 'the repacket schema here is newer than this release: upgrade repacket';
  end if;
end $$;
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
    return (_SQL / f"{name}.sql").read_text("utf-8")


def install_script() -> str:
    """Brings a database from any earlier version, or from none, to this one."""
    migrations = [
        _ONCE.format(version=version, sql=file.read_text("utf-8"))
        for version, file in enumerate(_in_order("migrations"), start=1)
    ]
    functions = [file.read_text("utf-8") for file in _in_order("functions")]
    preamble = _PREAMBLE.format(version=SCHEMA_VERSION)
    return "\n".join([preamble, *migrations, *functions, script("grants")])
