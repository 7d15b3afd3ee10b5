-- One row for each live task that was claimed: its lease, and what its last review rested on.
-- Only the key is indexed, and pages are left half empty, so that a commit updates in place.
create table repacket.reviews (
  task_id bigint primary key,
  lease_token uuid,
  lease_until timestamptz,  -- null once the review is committed or released
  fingerprint text,         -- of the task, as reviewed
  facts text,               -- digest of its issue, its peers and the rules, as reviewed
  repo text,                -- where its issue is now
  number bigint,
  plan jsonb                -- null for a healthy task
) with (fillfactor = 50);

-- Every review that found something, with the row as it was. The fleet prunes its own events.
create table repacket.history (
  id bigint generated always as identity primary key,
  at timestamptz not null default now(),
  lease_token uuid not null,
  task_id bigint not null,
  repo text,
  number bigint,
  plan jsonb not null,
  answer text,
  before jsonb not null,
  successor_id bigint,
  displaced jsonb,          -- a cancelled row that the successor revived, and so overwrote
  undone_at timestamptz,
  unique (task_id, lease_token)
);
create index on repacket.history (successor_id);
create index on repacket.history (number, repo);

create table repacket.issues (
  repo text,
  number bigint,
  comment_id text,
  evidence jsonb not null default '{}',  -- by source, so that one run keeps another's
  labelled_for text,                     -- the state of the queue that we last set labels for
  primary key (repo, number)
);

create table repacket.outbox (
  repo text,
  number bigint,
  version bigint not null default 1,     -- raised by each new reason to deliver
  relabel boolean not null,
  queued_at timestamptz not null default now(),
  not_before timestamptz not null default now(),
  failures int not null default 0,
  last_error text,
  set_aside boolean not null default false,
  lease_token uuid,
  lease_until timestamptz,
  primary key (repo, number)
);

-- The last hour's writes to GitHub, whose limits outlast a run.
create table repacket.writes (at timestamptz not null default now(), count int not null);

alter table repacket.reviews enable row level security;
alter table repacket.history enable row level security;
alter table repacket.issues enable row level security;
alter table repacket.outbox enable row level security;
alter table repacket.writes enable row level security;
