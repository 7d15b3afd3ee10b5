create or replace function repacket.worker_claims(p jsonb) returns json
language plpgsql stable set search_path = '' set enable_seqscan = off set jit = off as $$
begin
  return (with recursive queues as (
    select min(queue) as name from agent.tasks
    union all
    select (select min(queue) from agent.tasks where queue > name) from queues
     where name is not null)
  select repacket.read(jsonb_build_object('ids', coalesce(jsonb_agg(t.id), '[]')))
    from queues join agent.tasks t on (t.queue, t.status) = (name, 'claimed')
   where not p ? 'queues' or p -> 'queues' ? name);
end $$;

-- The fleet's Postgres functions have no release, so this does what the end of a lease does. Many
-- lanes share a worker's id, so it is the time of the claim that tells one holder from the next.
create or replace function repacket.release_worker_claim(p jsonb) returns json
language plpgsql set search_path = '' as $$
declare
  task bigint := p ->> 'task';
  released jsonb := jsonb_build_object(
    'reason', 'stalled_worker', 'holder', p -> 'worker', 'claimed_at', p -> 'since');
begin
  update agent.tasks t
     set status = 'queued', worker_id = null, lease_until = null, updated_at = now()
   where id = task and status = 'claimed' and worker_id = p ->> 'worker'
     and to_jsonb(t) ->> 'lane_id' is not distinct from p ->> 'lane'
     and claimed_at is not distinct from (p ->> 'since')::timestamptz
     and to_jsonb(t) #>> array(select jsonb_array_elements_text(p -> 'path')) = p ->> 'session';
  if found then
    delete from agent.leases where task_id = task;
    insert into agent.events (worker_id, task_id, kind, detail)
    values ('repacket', task, 'released', released);
  end if;
  -- By the event, so that a call whose reply was lost gives the same answer when it is repeated.
  return json_build_object('released', exists (
    select from agent.events where task_id = task and kind = 'released' and detail = released));
end $$;
