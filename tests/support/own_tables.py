"""Two unlike tables of a team's own, and what that team's feeders and workers do to them."""

import json
import uuid
from itertools import count

from psycopg import sql

from repacket_packets.mapping import TableMapping
from tests.support.postgres import PostgresFleet

ASKS_FOR_A_FIX = "Typed as triage, but the criteria demand a code change. Refile it as a fix."
_BLOCKERS = {"packet_defect": ASKS_FOR_A_FIX, "dependency": "The staging database is down."}


class OwnTable(PostgresFleet):
    """Takes the fleet's packets, and gives each row back with the fleet's names beside its own."""

    def __init__(self, url):
        super().__init__(url)
        self.mapping = TableMapping(**self.settings)
        self.name = sql.Identifier(*self.mapping.relation).as_string()
        self.id, self.status = (
            sql.Identifier(self.mapping.paths[key][0]).as_string() for key in ("id", "status")
        )
        self._numbers = count(1)

    def add(self, packet, blocked=None, **columns):
        row = self.columns(packet, _BLOCKERS.get(blocked, blocked)) | columns
        names = ", ".join(sql.Identifier(name).as_string() for name in row)
        [added] = self.sql(
            f"insert into {self.name} ({names}) select {names}"
            f" from json_populate_record(null::{self.name}, %s) returning to_json({self.id}) as id",
            json.dumps(row),
        )
        return added["id"]

    def update(self, task, change, *values):
        self.sql(f"update {self.name} set {change} where {self.id} = %s", *values, task)

    def move(self, task, status):
        self.update(task, f"{self.status} = %s", getattr(self.mapping, status)[0])
        return task

    def claim(self, task):
        return self.move(task, "claimed")

    def claim_next(self):
        return self.claim(next(row["id"] for row in self.rows() if row["status"] == "queued"))

    def complete(self, task):
        self.move(task, "done")

    def cancel(self, task):
        self.move(task, "cancelled")

    def stored(self, task):
        query = f"select to_json(t.*) as row from {self.name} t where {self.id} = %s"
        return self.sql(query, task)[0]["row"]

    def row(self, task):
        stored = self.stored(task)
        status = self.mapping.status_of(stored[self.mapping.paths["status"][0]])
        return {"id": task, "status": status, "stored": stored}

    def rows(self):
        ids = self.sql(f"select to_json({self.id}) as key from {self.name} order by {self.id}")
        return [self.row(found["key"]) for found in ids]

    def _tables(self):
        return [self.name, *super()._tables()]


class Jobs(OwnTable):
    """Numbered rows, with the packet in a `jsonb` column and the fleet's words for kinds."""

    settings = {  # noqa: RUF012
        "name": "public.jobs",
        "id": "id",
        "status": "state",
        "queued": "pending",
        "blocked": "stuck",
        "claimed": "running",
        "done": "finished",
        "cancelled": "dropped",
        "kind": "spec.type",
        "criteria": "spec.acceptance",
        "repo": "spec.repo",
        "issue": "spec.issue",
        "blocker": "last_error",
        "title": "name",
        "evidence": "notes",
    }
    definition = """
    create table jobs (
      id int generated always as identity primary key, name text, state varchar(12) not null,
      spec jsonb, last_error text, notes text[], owner text default 'ops');
    create table job_log (job int, state text);
    create function log_job() returns trigger language plpgsql as $$
      begin insert into job_log values (new.id, new.state); return null; end $$;
    create trigger log_job after update on jobs for each row execute function log_job();
    grant all on jobs, job_log to service_role;
    """

    def _tables(self):
        return ["job_log", *super()._tables()]

    def columns(self, packet, blocker):
        payload = packet["payload"]
        spec = {"type": payload["kind"], "acceptance": payload["acceptance"], "budget": [1.5, None]}
        spec |= {"repo": payload["repo"], "issue": payload["issue"]["number"]}
        state = "stuck" if blocker else "pending"
        return {"name": packet["title"], "state": state, "spec": spec, "last_error": blocker}


class Tickets(OwnTable):
    """Uuids, enums, Markdown, an issue's URL, a `json` column, and names that need quotes."""

    settings = {  # noqa: RUF012
        "name": '''Ops Team."Tickets.v2'; $$ --"''',
        "id": "Key",
        "status": "order",
        "queued": "To do",
        "blocked": ["Needs 'help'", "Stalled"],
        "claimed": "Doing",
        "done": "Done",
        "cancelled": "Won't do",
        "kind": "t",
        "criteria": '"Done ""when"""',
        "issue": "link",
        "blocker": "meta.why $json$",
        "body": "brief",
        "evidence": "meta.bots.repacket",
    }
    definition = """
    create schema "Ops Team";
    create type "Ops Team".stage as enum (
      'To do', 'Doing', 'Needs ''help''', 'Stalled', 'Done', 'Won''t do', 'queued');
    create type "Ops Team".work as enum ('investigate', 'research', 'implement', 'docs');
    create table "Ops Team"."Tickets.v2'; $$ --" (
      "Key" uuid primary key, "order" "Ops Team".stage, t "Ops Team".work, "Done ""when\""" text,
      link text, brief text, meta json, created_at timestamptz default now() - interval '1 day');
    grant usage on schema "Ops Team" to service_role;
    grant all on all tables in schema "Ops Team" to service_role;
    """

    def columns(self, packet, blocker):
        payload = packet["payload"]
        return {
            "Key": str(uuid.UUID(f"a{next(self._numbers):07x}-f00d-4bad-8bad-0123456789ab")),
            "order": "Stalled" if blocker else "To do",
            "t": {"triage": "investigate", "small_fix": "implement"}.get(payload["kind"], "docs"),
            'Done "when"': "\r\n".join(f"- [ ] {line}" for line in payload["acceptance"]),
            "link": payload["issue"]["url"],
            "meta": {"why $json$": blocker, "tries": 2} if blocker else None,
        }
