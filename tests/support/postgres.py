"""A real Postgres with the fleet's queue in it, and the fleet's side of that queue."""

import json
from itertools import count

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.rows import dict_row

from repacket.queue.postgres import PostgresQueue
from repacket.queue.schema import script
from repacket.retry import RetryPolicy
from repacket_packets.mapping import TableMapping

QUICK = RetryPolicy(attempts=3, seconds=2, first_wait=0.01)
ENDED = ("done", "failed", "cancelled")

_SUPABASE_ROLES = """
do $$ begin
  create role anon; create role authenticated; create role service_role bypassrls;
exception when duplicate_object then null; end $$;
"""
_FLEET_GRANTS = """
grant usage on schema agent to anon, authenticated, service_role;
grant all on all tables in schema agent to service_role;
"""
_numbers = count()


def new_database(server, *, fleet=True, installed=True, own=None):
    """The URL of a new database on a LocalServer, set up as a Supabase project would be.

    `own` is the class of a team's own table, which then takes the place of the fleet's queue.
    """
    name = f"test_{next(_numbers)}"
    with psycopg.connect(server.url, autocommit=True) as admin:
        admin.execute(_SUPABASE_ROLES)
        admin.execute(f"create database {name}")
    url = server.url.removesuffix("postgres") + name
    if fleet or own:
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(
                (own.definition if own else script("fleet") + _FLEET_GRANTS).encode()
            )
    if installed:
        queue = PostgresQueue(url, QUICK, table=TableMapping(**own.settings) if own else None)
        queue.install()
        queue.close()
    return url


class PostgresFleet:
    """What feeders and workers do to the queue, through the fleet's own functions."""

    def __init__(self, url):
        self.url = url
        self._connection = None

    def cursor(self):
        if self._connection is None or self._connection.closed:
            info = make_conninfo(self.url, application_name="fleet")
            self._connection = psycopg.connect(info, autocommit=True, row_factory=dict_row)
        return self._connection.cursor()

    def sql(self, query, *parameters):
        cursor = self.cursor().execute(query, parameters or None)
        return cursor.fetchall() if cursor.description else None

    def add(self, packet, blocked=None):
        """File a packet, and have a worker block it with that reason class, if one is given."""
        [row] = self.sql(
            "select id from agent.enqueue_repo_task_fleet(%s, %s, %s, %s, %s, %s)",
            *(packet["queue"], packet["title"], packet.get("body"), json.dumps(packet["payload"])),
            *(packet.get("dedupe_key"), packet["priority"]),
        )
        if blocked:
            assert self.claim(row["id"])
            self.block(row["id"], blocked)
        return row["id"]

    def claim(self, task):
        """Claim this very task, if it is queued. The fleet's own claim cannot name one."""
        self._hire()
        return bool(
            self.sql(
                """update agent.tasks
                      set status = 'claimed', worker_id = 'worker', attempts = attempts + 1,
                          lease_until = now() + '1 hour', claimed_at = now(), updated_at = now()
                    where id = %s and status = 'queued' returning id""",
                task,
            )
        )

    def claim_next(self, queue="general"):
        self._hire()
        return self.sql("select id from agent.claim_repo_task('worker', %s)", queue)[0]["id"]

    def block(self, task, reason_class="packet_defect", blocker="Cannot go on."):
        self.sql("select agent.block_task(%s, 'worker', %s, %s)", task, reason_class, blocker)

    def quarantine(self, task):
        self.sql(
            "update agent.tasks set status = 'blocked', updated_at = now(),"
            " last_error = 'quarantined by claim path: unknown kind' where id = %s",
            task,
        )

    def park(self, task, until):
        self.claim(task)
        self.sql(
            "select agent.park_task(%s, 'worker', 'Waiting.', 3600, '{}', %s)",
            task,
            json.dumps(until),
        )

    def complete(self, task):
        self.sql("select agent.complete_task(%s, 'worker')", task)

    def cancel(self, task):
        self.sql("select agent.cancel_repo_task(%s, 'worker', 'Not wanted.')", task)

    def row(self, task):
        return self.sql("select * from agent.tasks where id = %s", task)[0]

    def rows(self):
        return self.sql("select * from agent.tasks order by id")

    def live(self):
        return [row for row in self.rows() if row["status"] not in ENDED]

    def snapshot(self):
        """Every row of both schemas with its version, which any write changes."""
        return {
            table: self.sql(f"select xmin::text, to_jsonb(t) from {table} t order by 2")
            for table in self._tables()
        }

    def outlast_leases(self):
        """Let repacket's leases and waits run out, without the wait."""
        self.sql("update repacket.reviews set lease_until = now() where lease_until > now()")
        self.sql("update repacket.outbox set lease_until = now() where lease_until > now()")
        self.sql("update repacket.outbox set not_before = now() where not_before > now()")

    def reset(self):
        tables = [table for table in self._tables() if table != "repacket.migrations"]
        self.sql(f"truncate {', '.join(tables)} restart identity")

    def close(self):
        if self._connection:
            self._connection.close()

    def _hire(self):
        self.sql("insert into agent.workers values ('worker', 'build') on conflict do nothing")

    def _tables(self):
        found = self.sql(
            "select schemaname || '.' || tablename as name from pg_tables"
            " where schemaname in ('agent', 'repacket')"
        )
        return [table["name"] for table in found]
