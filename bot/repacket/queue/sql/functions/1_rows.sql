-- Views of one row of the fleet's table. They set no search_path, which would stop inlining.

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
returns table (id bigint, queue text, number bigint)
language sql stable set search_path = '' set enable_seqscan = off set jit = off as $$
  with recursive state as (
    (select t.queue, t.status from agent.tasks t order by 1, 2 limit 1)
    union all
    select following.* from state, lateral (
      select t.queue, t.status from agent.tasks t
       where (t.queue, t.status) > (state.queue, state.status) order by 1, 2 limit 1) following)
  select live.* from state, lateral (
    select t.id, t.queue, repacket.issue_number(t) from agent.tasks t
     where t.queue = state.queue and t.status = state.status offset 0) live
   where state.status not in ('done', 'failed', 'cancelled')
$$;

-- The row goes as text, so that one that a client cannot parse spoils no other in its batch.
create or replace function repacket.row_json(t agent.tasks) returns json
language sql stable as $$
  select json_build_array(t.id, t.status, to_json(t)::text)
$$;

-- What names a task's work, for a row that is too large to be read whole.
create or replace function repacket.outline(t agent.tasks) returns jsonb
language sql stable as $$
  select jsonb_build_object(
    'id', t.id, 'status', t.status, 'queue', t.queue, 'title', left(t.title, 200),
    'dedupe_key', left(t.dedupe_key, 500), 'priority', t.priority,
    'created_at', t.created_at, 'last_error', left(t.last_error, 200),
    'result', jsonb_build_object('reason_class', repacket.block_class(t)),
    'payload', jsonb_build_object(
      'kind', left(t.payload ->> 'kind', 200), 'repo', left(t.payload ->> 'repo', 200),
      'issue', jsonb_build_object('number', repacket.issue_number(t))))
$$;

-- As `row_json`, but a row over 1 MB goes as its outline, followed by its size.
create or replace function repacket.reviewable_row(t agent.tasks, whole text) returns json
language sql stable as $$
  select case when octet_length(whole) <= 1000000 then json_build_array(t.id, t.status, whole)
         else json_build_array(t.id, t.status, repacket.outline(t)::text, octet_length(whole)) end
$$;

create or replace function repacket.ids(list jsonb) returns bigint[]
language sql immutable as $$
  select array(select jsonb_array_elements_text(coalesce(list, '[]'))::bigint)
$$;

create or replace function repacket.record(h repacket.history) returns json
language sql stable as $$
  select json_build_object(
    'id', h.id, 'at', h.at, 'plan', h.plan, 'answer', h.answer, 'edits', h.edits,
    'reply', h.reply, 'run', h.run,
    'before', case when octet_length(h.before::text) <= 1000000 then h.before
                   else repacket.outline(jsonb_populate_record(null::agent.tasks, h.before)) end,
    'issue', case when h.number is not null then json_build_array(h.repo, h.number) end,
    'successor', h.successor_id, 'undone', h.undone_at is not null,
    'successor_status', (select t.status from agent.tasks t where t.id = h.successor_id))
$$;
