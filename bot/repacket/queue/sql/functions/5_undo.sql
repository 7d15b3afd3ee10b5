-- Reverts the latest repair of a task, or the repair that made it. With `record`, only that one.
create or replace function repacket.undo(p jsonb) returns json
language plpgsql set search_path = '' set lock_timeout = '5s' as $$
declare
  wanted bigint := p ->> 'task';
  change repacket.history;
  old agent.tasks;
  original agent.tasks;
  successor agent.tasks;
begin
  select * into change from repacket.history
   where wanted in (task_id, successor_id) and plan ->> 'action' in ('requeue', 'retire')
   order by undone_at is not null, id desc limit 1 for update;
  if not found then
    raise 'repacket has not changed task %, so there is nothing to undo', wanted;
  elsif change.undone_at is not null then
    raise 'the change to task % is undone already', change.task_id;
  elsif change.id <> (p ->> 'record')::bigint then
    raise 'that change is undone already, or task % has been changed again since', wanted;
  end if;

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

  update repacket.history set undone_at = now() where id = change.id returning * into change;
  if change.number is not null then
    perform repacket.sync(jsonb_build_object(
      'issue', jsonb_build_array(change.repo, change.number), 'relabel', true));
  end if;
  return repacket.record(change);
end $$;
