-- Each entry point takes one JSON argument and returns one JSON value, so that PostgREST's cap on
-- rows never cuts a reply short.

create or replace function repacket.status(p jsonb) returns json
language sql stable set search_path = '' as $$
  select json_build_object('version', max(version)) from repacket.migrations
$$;

-- Ids of live tasks, grouped by issue number. A filter picks whole groups.
create or replace function repacket.survey(p jsonb) returns json
language sql stable set search_path = '' set jit = off as $$
  with live as (
    select l.*, not p ? 'queues' or p -> 'queues' ? l.queue as in_queue
      from repacket.live_tasks() l),
  groups as (
    select min(id) as first, json_agg(id) as ids from live
     group by coalesce(number, -id)
    having bool_or(in_queue and (
      not p ?| array['ids', 'numbers']
      or id in (select unnest(repacket.ids(p -> 'ids')))
      or number in (select unnest(repacket.ids(p -> 'numbers'))))))
  select json_build_object(
    'live', (select count(*) from live where in_queue),
    'groups', (select coalesce(json_agg(ids order by first), '[]') from groups))
$$;

-- Rows are arrays, in the order of the fields of `Glance`.
create or replace function repacket.glance(p jsonb) returns json
language sql stable set search_path = '' set enable_seqscan = off set jit = off as $$
  select coalesce(json_agg(json_build_array(
           t.id, t.status, t.payload ->> 'kind', t.dedupe_key, t.queue, repacket.packet_blocked(t),
           t.payload ->> 'repo', repacket.issue_number(t),
           jsonb_path_query_array(t.payload, '$.prs[*].number.double()', silent => true),
           repacket.fingerprint(t),
           coalesce(r.lease_until > now(), false), r.fingerprint, r.facts, r.plan ->> 'action',
           i.labelled_for, o.repo is not null, repacket.block_class(t)) order by t.id), '[]')
    from unnest(repacket.ids(p -> 'ids')) wanted (id)
    cross join lateral (select * from agent.tasks where id = wanted.id offset 0) t
    left join lateral (select * from repacket.reviews where task_id = t.id offset 0) r on true
    left join lateral (
      select * from repacket.issues where (repo, number) = (r.repo, r.number) offset 0) i on true
    left join lateral (
      select * from repacket.outbox where (repo, number) = (r.repo, r.number) offset 0) o on true
   where t.status not in ('done', 'failed', 'cancelled')
$$;

create or replace function repacket.read(p jsonb) returns json
language sql stable set search_path = '' as $$
  select coalesce(json_agg(repacket.reviewable_row(t, whole) order by t.id), '[]')
    from agent.tasks t, lateral (select to_json(t)::text as whole offset 0) as_text
   where t.id = any (repacket.ids(p -> 'ids'))
$$;

create or replace function repacket.bookmark(p jsonb) returns json
language sql stable set search_path = '' as $$
  select coalesce((select json_build_array(at, full_pass_at) from repacket.bookmarks
                    where reader = p ->> 'reader'), '[]')
$$;

-- Whether the fleet's function turns this payload down. Nothing is filed: writes are switched off,
-- so the function either raises in its own checks or fails at its first write.
create or replace function repacket.refuses(enqueuer text, payload jsonb) returns boolean
language plpgsql set search_path = '' as $$
begin
  set local transaction_read_only = on;
  perform repacket.file_packet(enqueuer, jsonb_build_object('title', '?', 'payload', payload));
  raise using errcode = 'RP000';
exception
  when raise_exception then return true;
  when others then return false;
end $$;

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
    -- No index of the fleet's covers the keys of done tasks: one scan, for the whole batch.
    'holders', (
      select coalesce(json_agg(json_build_array(
               t.id, t.status, t.payload ->> 'kind', t.dedupe_key, t.queue,
               repacket.packet_blocked(t))), '[]')
        from agent.tasks t
       where p -> 'keys' <> '[]' and t.status not in ('failed', 'cancelled')
         and t.dedupe_key in (select jsonb_array_elements_text(p -> 'keys'))))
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
language sql stable set search_path = '' as $$
  select coalesce(json_agg(repacket.row_json(t) order by t.id), '[]') from agent.tasks t
   where t.id in (select id from agent.tasks where id > (p ->> 'after')::bigint
                   order by id limit (p ->> 'limit')::int)
$$;

create or replace function repacket.list_records(p jsonb) returns json
language sql stable set search_path = '' as $$
  select coalesce(json_agg(record order by id), '[]') from (
    select h.id, repacket.record(h) as record from repacket.history h
     where h.id > (p ->> 'after')::bigint order by h.id limit (p ->> 'limit')::int) page
$$;

-- What still waits for someone: open questions, and deliveries that are not made.
create or replace function repacket.backlog(p jsonb) returns json
language sql stable set search_path = '' as $$
  select json_build_object(
    'questions', (
      select coalesce(json_object_agg(r.task_id, r.plan order by r.task_id), '{}')
        from repacket.reviews r join agent.tasks t on t.id = r.task_id
       where r.plan ->> 'action' = 'escalate' and r.fingerprint = repacket.fingerprint(t)),
    'deliveries', (
      select coalesce(json_agg(json_build_object(
               'issue', json_build_array(repo, number), 'set_aside', set_aside,
               'error', last_error) order by queued_at), '[]')
        from repacket.outbox))
$$;

create or replace function repacket.inspect(p jsonb) returns json
language sql stable set search_path = '' as $$
  select json_build_object(
    'missing', array(
      select 'the function agent.' || name
        from unnest(array[p ->> 'enqueuer', 'cancel_repo_task']) name
       where not exists (
         select from pg_catalog.pg_proc
          where pronamespace = 'agent'::regnamespace and proname = name
            and has_function_privilege(oid, 'execute'))
      union all
      select format('the %s privilege on %s', needed.privilege, needed.name)
        from (values ('agent.tasks', 'update'), ('agent.events', 'insert')) needed (name, privilege)
       where not has_table_privilege(needed.name, needed.privilege)
      union all
      select 'a role that bypasses row security on agent.tasks'
       where row_security_active('agent.tasks')),
    'open_to', array(
      select rolname from pg_catalog.pg_roles role
       where rolname in ('anon', 'authenticated') and exists (
         select from pg_catalog.pg_proc f
          where pronamespace = 'repacket'::regnamespace
            and has_function_privilege(role.oid, f.oid, 'execute'))),
    'live', (select count(*) from repacket.live_tasks()),
    'last_claim', (select max(claimed_at) from agent.tasks))
$$;
