-- How far the tracker's lists of updated issues have been followed, in seconds since the epoch.
create table repacket.bookmarks (
  reader text primary key,  -- a digest of the queues and repositories that a run selects
  at float not null,
  full_pass_at float not null
);
alter table repacket.bookmarks enable row level security;

-- The tasks that waited on this one, and that the change made wait on another.
alter table repacket.history add column repointed bigint[] not null default '{}';

-- The run that made a record, the fields that its answer set, and the reply that gave the answer.
alter table repacket.history
  add column run text, add column edits jsonb not null default '{}', add column reply text;
create index if not exists history_at_idx on repacket.history (at);

-- The `/repacket` commands that were carried out or refused, by comment.
alter table repacket.issues add column replies jsonb not null default '{}';

-- Tasks have the ids of the table that this schema serves.
alter table repacket.reviews alter task_id type repacket.id using task_id::text::repacket.id;
alter table repacket.history
  alter task_id type repacket.id using task_id::text::repacket.id,
  alter successor_id type repacket.id using successor_id::text::repacket.id;
drop function if exists repacket.apply, repacket.ids, repacket.live_tasks, repacket.row_json;

-- A task as the shared functions see it, whichever table holds it. `whole` is its row, as JSON.
create type repacket.task as (
  id repacket.id, status text, is_live boolean, kind text, dedupe_key text, queue text,
  packet_blocked boolean, block_class text, repo text, number bigint, pulls jsonb,
  fingerprint text, whole text);
