-- Reverts the latest repair of a task, or the repair that made it. With `record`, only that one.
create or replace function repacket.undo(p jsonb) returns json
language plpgsql set search_path = '' set lock_timeout = '5s' as $$
declare
  wanted repacket.id := p ->> 'task';
  change repacket.history;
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

  perform repacket.revert(change);
  update repacket.history set undone_at = now() where id = change.id returning * into change;
  if change.number is not null then
    perform repacket.sync(jsonb_build_object(
      'issue', jsonb_build_array(change.repo, change.number), 'relabel', true));
  end if;
  return repacket.record(change);
end $$;
