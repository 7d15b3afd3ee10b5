-- How far the tracker's lists of updated issues have been followed, in seconds since the epoch.
create table repacket.bookmarks (
  reader text primary key,  -- a digest of the queues and repositories that a run selects
  at float not null,
  full_pass_at float not null
);
alter table repacket.bookmarks enable row level security;

-- The tasks that waited on this one, and that the change made wait on another.
alter table repacket.history add column repointed bigint[] not null default '{}';
