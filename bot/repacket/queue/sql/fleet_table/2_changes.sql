-- The seam's writes, on the fleet's table: a repair cancels a task and files its successor.

create or replace function repacket.lock(wanted repacket.id, exclusive boolean) returns void
language plpgsql set search_path = '' as $$
begin
  if exclusive then
    perform from agent.tasks where id = wanted for update;
  else
    perform from agent.tasks where id = wanted for share;
  end if;
end $$;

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

-- Retires or repairs a task that the caller has locked.
create or replace function repacket.change(
  wanted repacket.id, review jsonb, enqueuer text,
  out successor repacket.id, out displaced jsonb, out repointed bigint[])
language plpgsql set search_path = '' as $$
declare
  packet jsonb := review #> '{plan,repaired}';
  holder agent.tasks;
  filed agent.tasks;
  heir bigint := review #>> '{plan,duplicate_of}';
begin
  perform repacket.retire(t, 'repacket: ' || (review #>> '{plan,reason}'))
     from agent.tasks t where id = wanted;
  if review #>> '{plan,action}' = 'requeue' then
    -- Spelt as the fleet's partial index is, so that the index serves.
    select * into holder from agent.tasks
     where dedupe_key = packet ->> 'dedupe_key' and id <> wanted
       and status in ('queued', 'claimed', 'parked', 'blocked', 'needs_review', 'cancelled')
       for update;
    filed := repacket.file_packet(enqueuer, packet);
    -- Enqueue answers a key that is taken with the row that has it, as if all were well.
    if holder.status <> 'cancelled' or filed.status is distinct from 'queued'
       or filed.payload <> packet -> 'payload' then
      raise 'task % holds the key of its repair', filed.id using errcode = 'RP001';
    end if;
    successor := filed.id;
    heir := filed.id;
    displaced := case when holder.id is not null then to_jsonb(holder) end;
  end if;
  repointed := case when heir is not null then repacket.repoint(wanted, heir) else '{}' end;
end $$;

create or replace function repacket.revert(change repacket.history) returns void
language plpgsql set search_path = '' as $$
declare
  old agent.tasks;
  original agent.tasks;
  successor agent.tasks;
begin
  perform from agent.tasks where id in (change.task_id, change.successor_id) order by id for update;
  select * into successor from agent.tasks where id = change.successor_id;
  if change.successor_id is not null then
    if successor.status is null or successor.status not in ('queued', 'blocked') then
      raise 'task % is %, so the repair that made it cannot be undone now',
        change.successor_id, coalesce(successor.status, 'deleted');
    elsif successor.attempts > 0
          and not (repacket.packet_blocked(successor) and successor.progress = '{}') then
      raise 'a worker has worked on task % since the repair', successor.id;
    elsif successor.payload <> change.plan #> '{repaired,payload}' then
      raise 'task % has been given another packet since the repair', successor.id;
    end if;
    perform repacket.retire(successor, format('repacket: the repair of task %s was undone', change.task_id));
  end if;

  old := jsonb_populate_record(null::agent.tasks, change.before);
  select * into original from agent.tasks where id = change.task_id;
  if original.status is distinct from 'cancelled' then
    raise 'task % is % now, so there is nothing to put back',
      change.task_id, coalesce(original.status, 'deleted');
  end if;
  update agent.tasks
     set (status, queue, title, body, payload, priority, attempts, max_attempts, not_before, result,
          progress, last_error, claimed_at, completed_at, updated_at)
       = (old.status, old.queue, old.title, old.body, old.payload, old.priority, old.attempts,
          old.max_attempts, old.not_before, old.result, old.progress, old.last_error,
          old.claimed_at, old.completed_at, now())
   where id = old.id;
  insert into agent.events (worker_id, task_id, kind, detail)
  values ('repacket', old.id, 'repair_undone', jsonb_build_object('successor', successor.id));
  -- All that wait on the successor, which is gone; of a keeper's, only those that we sent there.
  if change.successor_id is not null then
    perform repacket.repoint(change.successor_id, old.id);
  elsif change.repointed <> '{}' then
    perform repacket.repoint((change.plan ->> 'duplicate_of')::bigint, old.id, change.repointed);
  end if;
end $$;
