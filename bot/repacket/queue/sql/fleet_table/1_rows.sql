-- The seam's reads, on the fleet's table. Most set no search_path, which would stop inlining.

create or replace function repacket.fingerprint(t agent.tasks) returns text
language sql stable as $$
  select to_hex(hashtextextended(
    concat_ws(E'\x1f', t.status, t.attempts, extract(epoch from t.updated_at), t.queue, t.title,
              t.body, t.dedupe_key, t.priority, t.max_attempts, extract(epoch from t.not_before)),
    jsonb_hash_extended(t.payload, 0)))
$$;

create or replace function repacket.issue_number(t agent.tasks) returns bigint
language sql immutable as $$
  select case when t.payload #>> '{issue,number}' ~ '^[1-9][0-9]{0,17}$'
              then t.payload #>> '{issue,number}'
              else substring(t.dedupe_key from ':issue:([1-9][0-9]{0,17})(?::|$)') end::bigint
$$;

create or replace function repacket.packet_blocked(t agent.tasks) returns boolean
language sql immutable as $$
  select t.status = 'blocked'
     and coalesce(t.result -> 'blocked_deps', t.progress -> 'blocked_deps', '[]') in ('[]', 'null')
     and coalesce(
           coalesce(t.result ->> 'reason_class', t.progress ->> 'reason_class') = 'packet_defect',
           t.last_error like 'quarantined by claim path%',
           false)
$$;

-- The class of a worker's block that waits for no other task. The policy says which are ours.
create or replace function repacket.block_class(t agent.tasks) returns text
language sql immutable as $$
  select case when t.status = 'blocked'
     and coalesce(t.result -> 'blocked_deps', t.progress -> 'blocked_deps', '[]') in ('[]', 'null')
    then left(coalesce(nullif(t.result ->> 'reason_class', ''), t.progress ->> 'reason_class'), 200)
    end
$$;

-- Steps along the fleet's (queue, status) index, so that finished tasks cost nothing. The planner
-- would read the whole table, as it takes each status to be as common as `done`.
create or replace function repacket.live_tasks()
returns table (id repacket.id, queue text, number bigint)
language sql stable set search_path = '' set enable_seqscan = off set jit = off as $$
  with recursive state as (
    (select t.queue, t.status from agent.tasks t order by 1, 2 limit 1)
    union all
    select following.* from state, lateral (
      select t.queue, t.status from agent.tasks t
       where (t.queue, t.status) > (state.queue, state.status) order by 1, 2 limit 1) following)
  select live.* from state, lateral (
    select t.id::repacket.id, t.queue, repacket.issue_number(t) from agent.tasks t
     where t.queue = state.queue and t.status = state.status offset 0) live
   where state.status not in ('done', 'failed', 'cancelled')
$$;

create or replace function repacket.find(wanted repacket.id) returns setof repacket.task
language sql stable as $$
  select t.id::repacket.id, t.status, t.status not in ('done', 'failed', 'cancelled'),
         t.payload ->> 'kind', t.dedupe_key, t.queue, repacket.packet_blocked(t),
         repacket.block_class(t), t.payload ->> 'repo', repacket.issue_number(t),
         jsonb_path_query_array(t.payload, '$.prs[*].number.double()', silent => true),
         repacket.fingerprint(t), to_json(t)::text
    from agent.tasks t where t.id = wanted
$$;

create or replace function repacket.ids_after(after repacket.id, most int)
returns setof repacket.id language sql stable as $$
  select id::repacket.id from agent.tasks
   where id > coalesce(after, 0) order by tasks.id limit most
$$;

-- What names a task's work, for a row that is too large to be read whole.
create or replace function repacket.outline(whole jsonb) returns jsonb
language sql stable as $$
  select jsonb_build_object(
    'id', t.id, 'status', t.status, 'queue', t.queue, 'title', left(t.title, 200),
    'dedupe_key', left(t.dedupe_key, 500), 'priority', t.priority,
    'created_at', t.created_at, 'last_error', left(t.last_error, 200),
    'result', jsonb_build_object('reason_class', repacket.block_class(t)),
    'payload', jsonb_build_object(
      'kind', left(t.payload ->> 'kind', 200), 'repo', left(t.payload ->> 'repo', 200),
      'issue', jsonb_build_object('number', repacket.issue_number(t))))
    from jsonb_populate_record(null::agent.tasks, whole) t
$$;

-- No index of the fleet's covers the keys of done tasks: one scan, for the whole batch.
create or replace function repacket.holders(keys jsonb) returns json
language sql stable as $$
  select coalesce(json_agg(json_build_array(
           t.id, t.status, t.payload ->> 'kind', t.dedupe_key, t.queue,
           repacket.packet_blocked(t))), '[]')
    from agent.tasks t
   where keys <> '[]' and t.status not in ('failed', 'cancelled')
     and t.dedupe_key in (select jsonb_array_elements_text(keys))
$$;

-- What a repair needs, and the database or our role lacks.
create or replace function repacket.missing(enqueuer text) returns setof text
language sql stable as $$
  select 'the function agent.' || name from unnest(array[enqueuer, 'cancel_repo_task']) name
   where not exists (
     select from pg_catalog.pg_proc
      where pronamespace = 'agent'::regnamespace and proname = name
        and has_function_privilege(oid, 'execute'))
  union all
  select format('the %s privilege on %s', needed.privilege, needed.name)
    from (values ('agent.tasks', 'update'), ('agent.events', 'insert')) needed (name, privilege)
   where not has_table_privilege(needed.name, needed.privilege)
  union all
  select 'a role that bypasses row security on agent.tasks' where row_security_active('agent.tasks')
$$;

create or replace function repacket.last_claim() returns timestamptz
language sql stable as $$ select max(claimed_at) from agent.tasks $$;
