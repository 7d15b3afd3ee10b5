-- The lease is a row of ours, so a claim neither locks the fleet's row nor spends an attempt.
-- `due` holds [id, reviewed fingerprint, reviewed facts] as the caller saw them: a task that another
-- bot has reviewed since then is not claimed.
create or replace function repacket.claim(p jsonb) returns json
language sql set search_path = '' set enable_seqscan = off set jit = off as $$
  with won as (
    insert into repacket.reviews as r (task_id, fingerprint, facts, lease_token, lease_until)
    select (due ->> 0)::bigint, due ->> 1, due ->> 2, (select (p ->> 'token')::uuid),
           (select now() + make_interval(secs => (p ->> 'seconds')::float))
      from jsonb_array_elements(p -> 'due') due order by 1
    on conflict (task_id) do update
      set lease_token = excluded.lease_token, lease_until = excluded.lease_until
     where (coalesce(r.lease_until <= now(), true) or r.lease_token = excluded.lease_token)
       and (r.fingerprint, r.facts) is not distinct from (excluded.fingerprint, excluded.facts)
    returning task_id)
  select coalesce(json_agg(json_build_array(
           repacket.fingerprint(t), repacket.reviewable_row(t, whole))), '[]')
    from won cross join lateral (select * from agent.tasks where id = won.task_id offset 0) t
    cross join lateral (select to_json(t)::text as whole offset 0) as_text
$$;

create or replace function repacket.renew(p jsonb) returns json
language sql set search_path = '' as $$
  update repacket.reviews set lease_until = now() + make_interval(secs => (p ->> 'seconds')::float)
   where task_id in (
     select task_id from repacket.reviews
      where task_id = any (repacket.ids(p -> 'ids'))
        and lease_token = (p ->> 'token')::uuid and lease_until is not null
      order by task_id for update);
  select 'null'::json
$$;

create or replace function repacket.set_bookmark(p jsonb) returns json
language sql set search_path = '' as $$
  insert into repacket.bookmarks (reader, at, full_pass_at)
  values (p ->> 'reader', (p ->> 'at')::float, (p ->> 'full_pass_at')::float)
  on conflict (reader) do update set at = excluded.at, full_pass_at = excluded.full_pass_at;
  select 'null'::json
$$;

-- The task was due, and no list of updated issues may show that again: forget its last review.
create or replace function repacket.release(p jsonb) returns json
language sql set search_path = '' as $$
  update repacket.reviews set lease_token = null, lease_until = null, facts = null
   where task_id in (
     select task_id from repacket.reviews
      where task_id = any (repacket.ids(p -> 'ids'))
        and lease_token = (p ->> 'token')::uuid and lease_until is not null
      order by task_id for update);
  select 'null'::json
$$;

-- Healthy tasks, in one statement. Nothing is compared: a task that changed meanwhile no longer
-- matches the fingerprint that is stored here, and comes up again.
create or replace function repacket.approve(p jsonb) returns json
language sql set search_path = '' set enable_seqscan = off set jit = off as $$
  with approved as materialized (
    select (task ->> 0)::bigint as id, task ->> 1 as fingerprint, task ->> 2 as facts,
           task #>> '{3,0}' as repo, (task #>> '{3,1}')::bigint as number
      from jsonb_array_elements(p -> 'tasks') task order by 1)
  update repacket.reviews r
     set lease_until = null, plan = null, fingerprint = a.fingerprint, facts = a.facts,
         repo = a.repo, number = a.number
    from approved a
   where r.task_id = a.id and r.task_id = any (array(select id from approved))
     and r.lease_token = (p ->> 'token')::uuid;
  select 'null'::json
$$;

create or replace function repacket.file_packet(enqueuer text, packet jsonb) returns agent.tasks
language plpgsql set search_path = '' as $$
declare
  filed agent.tasks;
begin
  execute format(
    'select * from agent.%I(p_queue => $1, p_title => $2, p_body => $3, p_payload => $4,
       p_dedupe_key => $5, p_priority => $6, p_not_before => $7, p_max_attempts => $8)', enqueuer)
    into filed
    using coalesce(packet ->> 'queue', packet #>> '{payload,queue}', 'general'),
          packet ->> 'title', packet ->> 'body', packet -> 'payload', packet ->> 'dedupe_key',
          (packet ->> 'priority')::int, (packet ->> 'not_before')::timestamptz,
          coalesce(packet ->> 'max_attempts', packet #>> '{payload,max_attempts}')::int;
  return filed;
end $$;

create or replace function repacket.enqueue(p jsonb) returns json
language sql set search_path = '' as $$
  select to_json(repacket.file_packet(p ->> 'enqueuer', p -> 'packet'))
$$;

-- The caller holds the row's lock. The fleet has no function that leaves `blocked`.
create or replace function repacket.retire(task agent.tasks, reason text) returns void
language plpgsql set search_path = '' as $$
begin
  if task.status <> 'blocked' then
    perform agent.cancel_repo_task(task.id, 'repacket', reason);
    return;
  end if;
  update agent.tasks
     set status = 'cancelled', last_error = reason, updated_at = now(), completed_at = now(),
         result = case jsonb_typeof(result) when 'object' then result else '{}' end
                  || jsonb_build_object('reason_class', 'cancelled', 'cancel_reason', reason)
   where id = task.id and status = 'blocked';
  insert into agent.events (worker_id, task_id, kind, detail)
  values ('repacket', task.id, 'cancelled', jsonb_build_object('reason', reason, 'from', 'blocked'));
end $$;

-- Makes the parked tasks that wait on one task wait on another, and returns their ids. The fleet
-- counts a cancelled task as ended, so they would wake too early, or never. With `among`, only those.
create or replace function repacket.repoint(old bigint, new bigint, among bigint[] default null)
returns bigint[] language plpgsql set search_path = '' set enable_seqscan = off set jit = off as $$
declare
  waiting bigint[];
begin
  -- Along the fleet's (queue, status) index. By way of JSON, as an older queue lacks the column.
  with recursive queues as (
    select min(queue) as name from agent.tasks
    union all
    select (select min(queue) from agent.tasks where queue > name) from queues where name is not null)
  select array_agg(parked.id) into waiting from queues, lateral (
    select t.id from agent.tasks t
     where t.queue = queues.name and t.status = 'parked' and t.id <> new
       and to_jsonb(t) #>> '{ready_condition,task_id}' = old::text offset 0) parked
   where among is null or parked.id = any (among);
  if waiting is null or old = new then
    return '{}';
  end if;
  with moved as (
    update agent.tasks
       set updated_at = now(), ready_condition = jsonb_set(
             ready_condition, '{task_id}',
             case jsonb_typeof(ready_condition -> 'task_id')
               when 'string' then to_jsonb(new::text) else to_jsonb(new) end)
     where id = any (waiting) and status = 'parked' and ready_condition ->> 'task_id' = old::text
    returning id),
  logged as (
    insert into agent.events (worker_id, task_id, kind, detail)
    select 'repacket', id, 'wait_repointed', jsonb_build_object('from', old, 'to', new) from moved)
  select coalesce(array_agg(id order by id), '{}') into waiting from moved;
  return waiting;
end $$;

-- Returns the successor's id, if any. Raises RP001 where the queue is no longer as it was reviewed,
-- with the outcome's code as its hint, unless that is `changed`.
create or replace function repacket.apply(token uuid, enqueuer text, review jsonb) returns bigint
language plpgsql set search_path = '' as $$
declare
  verdict jsonb := review -> 'plan';
  packet jsonb := verdict -> 'repaired';
  changes boolean := verdict ->> 'action' in ('requeue', 'retire');
  lease repacket.reviews;
  task agent.tasks;
  holder agent.tasks;
  successor agent.tasks;
  earlier repacket.history;
  heir bigint;
begin
  select * into lease from repacket.reviews where task_id = (review ->> 'task')::bigint for update;
  -- A commit that is repeated after a lost reply returns its first result.
  select * into earlier from repacket.history
   where task_id = (review ->> 'task')::bigint and lease_token = token;
  if found or (lease.lease_token = token and lease.lease_until is null) then
    return earlier.successor_id;
  end if;
  if lease.lease_token is distinct from token then
    raise 'the lease on it ran out, and another run took it' using errcode = 'RP001', hint = 'taken';
  elsif lease.lease_until <= now() then
    raise 'the lease on it ran out; if that repeats, raise --lease'
      using errcode = 'RP001', hint = 'lease_ran_out';
  end if;

  if changes then
    perform from agent.tasks where id = lease.task_id for update;
  end if;
  select * into task from agent.tasks where id = lease.task_id;
  if repacket.fingerprint(task) is distinct from review ->> 'fingerprint'
     or (changes and task.status <> 'queued' and not repacket.packet_blocked(task)
         and not coalesce(repacket.block_class(task) = left(review ->> 'block_class', 200), false))
  then
    raise 'it changed during the review, and is now %', task.status using errcode = 'RP001';
  end if;

  if verdict ->> 'duplicate_of' is not null then
    perform from agent.tasks
      where id = (verdict ->> 'duplicate_of')::bigint
        and status not in ('done', 'failed', 'cancelled') for share;
    if not found then
      raise 'task %, which it doubled, has ended', verdict ->> 'duplicate_of'
        using errcode = 'RP001';
    end if;
  end if;

  if changes then
    perform repacket.retire(task, 'repacket: ' || (verdict ->> 'reason'));
  end if;
  if verdict ->> 'action' = 'requeue' then
    -- Spelt as the fleet's partial index is, so that the index serves.
    select * into holder from agent.tasks
     where dedupe_key = packet ->> 'dedupe_key' and id <> task.id
       and status in ('queued', 'claimed', 'parked', 'blocked', 'needs_review', 'cancelled')
       for update;
    successor := repacket.file_packet(enqueuer, packet);
    -- Enqueue answers a key that is taken with the row that has it, as if all were well.
    if holder.status <> 'cancelled' or successor.status is distinct from 'queued'
       or successor.payload <> packet -> 'payload' then
      raise 'task % holds the key of its repair', successor.id using errcode = 'RP001';
    end if;
  end if;

  if changes or review ->> 'answer' is not null
     or (verdict -> 'defects' <> '[]' and verdict is distinct from lease.plan) then
    heir := coalesce(successor.id, (verdict ->> 'duplicate_of')::bigint);
    insert into repacket.history
      (lease_token, task_id, repo, number, plan, answer, edits, reply, run, before, successor_id,
       displaced, repointed)
    values (token, task.id, review #>> '{issue,0}', (review #>> '{issue,1}')::bigint, verdict,
            review ->> 'answer', coalesce(review -> 'edits', '{}'), review ->> 'reply',
            review ->> 'run',
            -- An undo needs the whole row, however large.
            case when (review -> 'outline')::boolean and not changes then repacket.outline(task)
                 else to_jsonb(task) end,
            successor.id, case when holder.id is not null then to_jsonb(holder) end,
            case when changes and heir is not null then repacket.repoint(task.id, heir)
                 else '{}' end);
  end if;

  if changes then
    delete from repacket.reviews where task_id = task.id;
  else
    update repacket.reviews
       set lease_until = null, fingerprint = review ->> 'fingerprint', facts = review ->> 'facts',
           repo = review #>> '{issue,0}', number = (review #>> '{issue,1}')::bigint, plan = verdict
     where task_id = task.id;
  end if;
  -- The successor is our own work on these same facts, so it needs no review of its own.
  if successor.id is not null then
    delete from repacket.reviews where task_id = successor.id;
    insert into repacket.reviews (task_id, fingerprint, facts, repo, number)
    values (successor.id, repacket.fingerprint(successor), review ->> 'facts',
            review #>> '{issue,0}', (review #>> '{issue,1}')::bigint);
  end if;
  if (review -> 'deliver')::boolean then
    perform repacket.sync(review);
  end if;
  return successor.id;
end $$;

-- Each review is applied whole or not at all, and one that fails does not undo the others.
-- Plans last as long as the connection, so one that scans a small table would scan it grown.
create or replace function repacket.commit(p jsonb) returns json
language plpgsql set search_path = '' set lock_timeout = '2s' set enable_seqscan = off set jit = off
as $$
declare
  review jsonb;
  outcomes json[] := '{}';
  outcome json;
  code text;
begin
  for review in select jsonb_array_elements(p -> 'reviews') loop
    begin
      outcome := json_build_object(
        'state', 'applied',
        'successor', repacket.apply((p ->> 'token')::uuid, p ->> 'enqueuer', review));
    exception
      when sqlstate 'RP001' then
        get stacked diagnostics code = pg_exception_hint;
        outcome := json_build_object(
          'state', 'overtaken', 'code', coalesce(nullif(code, ''), 'changed'), 'why', sqlerrm);
      when lock_not_available then
        outcome := json_build_object(
          'state', 'overtaken', 'code', 'locked', 'why', 'another session has locked a row that it needs');
        -- The waits of one batch must not add up to the statement's time-out.
        set local lock_timeout = '40ms';
      when deadlock_detected or unique_violation then
        outcome := json_build_object(
          'state', 'overtaken', 'code', 'changed', 'why', 'another worker was changing it');
      when raise_exception or data_exception or integrity_constraint_violation then
        outcome := json_build_object('state', 'refused', 'why', sqlerrm);
    end;
    outcomes := outcomes || outcome;
  end loop;
  return to_json(outcomes);
end $$;

-- Forget the reviews of tasks that have ended, and take back the questions about those that a
-- worker has, or has since blocked under another class.
create or replace function repacket.tidy(p jsonb) returns json
language plpgsql set search_path = '' set jit = off as $$
declare
  ended repacket.reviews;
begin
  for ended in
    delete from repacket.reviews where task_id in (
      select task_id from repacket.reviews r
       where coalesce(lease_until <= now(), true) and coalesce(
               (select t.status in ('done', 'failed', 'cancelled')
                       or (r.plan ->> 'action' is not distinct from 'escalate'
                           and t.status <> 'queued' and not repacket.packet_blocked(t)
                           and r.fingerprint is distinct from repacket.fingerprint(t))
                  from agent.tasks t where t.id = r.task_id), true)
         for update skip locked)
    returning *
  loop
    if ended.plan ->> 'action' = 'escalate' and ended.number is not null then
      perform repacket.sync(jsonb_build_object('issue', jsonb_build_array(ended.repo, ended.number)));
    end if;
  end loop;
  return 'null';
end $$;
