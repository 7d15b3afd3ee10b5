-- Each entry point takes one JSON argument and returns one JSON value, so that PostgREST's cap on
-- rows never cuts a reply short.

create or replace function repacket.status(p jsonb) returns json
language sql stable set search_path = '' as $$
  select json_build_object(
           'version', max(version), 'table', repacket.mapping(),
           'has_uuids', (select typbasetype = 'uuid'::regtype from pg_catalog.pg_type
                          where oid = 'repacket.id'::regtype))
    from repacket.migrations
$$;

-- Ids of live tasks, grouped by issue number. A filter picks whole groups.
create or replace function repacket.survey(p jsonb) returns json
language sql stable set search_path = '' set jit = off as $$
  with live as (
    select l.*, not p ? 'queues' or p -> 'queues' ? l.queue as in_queue
      from repacket.live_tasks() l),
  groups as (
    select (array_agg(id order by id))[1] as first, json_agg(id) as ids from live
     group by number, case when number is null then id end
    having bool_or(in_queue and (
      not p ?| array['ids', 'numbers']
      or id in (select unnest(repacket.ids(p -> 'ids')))
      or number in (select jsonb_array_elements_text(p -> 'numbers')::bigint))))
  select json_build_object(
    'live', (select count(*) from live where in_queue),
    'groups', (select coalesce(json_agg(ids order by first), '[]') from groups))
$$;

-- Rows are arrays, in the order of the fields of `Glance`.
create or replace function repacket.glance(p jsonb) returns json
language sql stable set search_path = '' set enable_seqscan = off set jit = off as $$
  select coalesce(json_agg(json_build_array(
           t.id, t.status, t.kind, t.dedupe_key, t.queue, t.packet_blocked, t.repo, t.number,
           t.pulls, t.fingerprint,
           coalesce(r.lease_until > now(), false), r.fingerprint, r.facts, r.plan ->> 'action',
           i.labelled_for, o.repo is not null, t.block_class) order by t.id), '[]')
    from unnest(repacket.ids(p -> 'ids')) wanted (id)
    cross join lateral (select * from repacket.find(wanted.id) offset 0) t
    left join lateral (select * from repacket.reviews where task_id = t.id offset 0) r on true
    left join lateral (
      select * from repacket.issues where (repo, number) = (r.repo, r.number) offset 0) i on true
    left join lateral (
      select * from repacket.outbox where (repo, number) = (r.repo, r.number) offset 0) o on true
   where t.is_live
$$;

create or replace function repacket.read(p jsonb) returns json
language sql stable set search_path = '' set jit = off as $$
  select coalesce(json_agg(repacket.reviewable_row(t.id, t.status, t.whole) order by t.id), '[]')
    from (select distinct unnest(repacket.ids(p -> 'ids'))) wanted (id)
    cross join lateral (select * from repacket.find(wanted.id) offset 0) t
$$;

create or replace function repacket.bookmark(p jsonb) returns json
language sql stable set search_path = '' as $$
  select coalesce((select json_build_array(at, full_pass_at) from repacket.bookmarks
                    where reader = p ->> 'reader'), '[]')
$$;

-- What is only worth looking up for a task that is about to be changed or commented on.
create or replace function repacket.background(p jsonb) returns json
language sql stable set search_path = '' set jit = off as $$
  with wanted as (
    select issue ->> 0 as repo, (issue ->> 1)::bigint as number
      from jsonb_array_elements(p -> 'issues') issue)
  select json_build_object(
    'records', (
      select coalesce(json_agg(repacket.record(h) order by h.id), '[]') from repacket.history h
       where h.id in (
         select id from repacket.history join wanted using (repo, number)
         union select id from repacket.history where task_id = any (repacket.ids(p -> 'ids'))
         union select id from repacket.history
                where successor_id = any (repacket.ids(p -> 'ids')))),
    'evidence', (
      select coalesce(json_agg(json_build_array(json_build_array(repo, number), e.value)), '[]')
        from repacket.issues join wanted using (repo, number), jsonb_each(evidence) e),
    'replies', (
      select coalesce(json_agg(json_build_array(json_build_array(repo, number), r.value)), '[]')
        from repacket.issues join wanted using (repo, number), jsonb_each(replies) r),
    'refused_repos', array(
      select repo from jsonb_array_elements_text(p -> 'repos') repo
       where repacket.refuses(p ->> 'enqueuer', jsonb_build_object('repo', repo))
         and not repacket.refuses(p ->> 'enqueuer', '{}')),
    'holders', repacket.holders(p -> 'keys'))
$$;

create or replace function repacket.changed_issues(p jsonb) returns json
language sql stable set search_path = '' as $$
  select coalesce(json_agg(json_build_array(repo, number)), '[]') from (
    select distinct repo, number from repacket.history
     where at > now() - make_interval(days => (p ->> 'days')::int) and number is not null
       and plan ->> 'action' in ('requeue', 'retire') and plan -> 'silent' is distinct from 'true'
       and undone_at is null) changed
$$;

create or replace function repacket.list_tasks(p jsonb) returns json
language sql stable set search_path = '' set jit = off as $$
  select coalesce(json_agg(json_build_array(t.id, t.status, t.whole) order by t.id), '[]')
    from repacket.ids_after((p ->> 'after')::repacket.id, (p ->> 'limit')::int) wanted (id)
    cross join lateral (select * from repacket.find(wanted.id) offset 0) t
$$;

create or replace function repacket.list_records(p jsonb) returns json
language sql stable set search_path = '' as $$
  select coalesce(json_agg(record order by id), '[]') from (
    select h.id, repacket.record(h) as record from repacket.history h
     where h.id > coalesce((p ->> 'after')::bigint, 0)
     order by h.id limit (p ->> 'limit')::int) page
$$;

-- What still waits for someone: open questions, and deliveries that are not made.
create or replace function repacket.backlog(p jsonb) returns json
language sql stable set search_path = '' as $$
  select json_build_object(
    'questions', (
      select coalesce(json_object_agg(r.task_id, r.plan order by r.task_id), '{}')
        from repacket.reviews r
       where r.plan ->> 'action' = 'escalate'
         and r.fingerprint = (select t.fingerprint from repacket.find(r.task_id) t)),
    'deliveries', (
      select coalesce(json_agg(json_build_object(
               'issue', json_build_array(repo, number), 'set_aside', set_aside,
               'error', last_error) order by queued_at), '[]')
        from repacket.outbox))
$$;

create or replace function repacket.inspect(p jsonb) returns json
language sql stable set search_path = '' as $$
  select json_build_object(
    'missing', array(select repacket.missing(p ->> 'enqueuer')),
    'open_to', array(
      select rolname from pg_catalog.pg_roles role
       where rolname in ('anon', 'authenticated') and exists (
         select from pg_catalog.pg_proc f
          where pronamespace = 'repacket'::regnamespace
            and has_function_privilege(role.oid, f.oid, 'execute'))),
    'live', (select count(*) from repacket.live_tasks()),
    'last_claim', repacket.last_claim())
$$;
