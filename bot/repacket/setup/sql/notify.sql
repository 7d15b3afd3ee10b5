create or replace function repacket.notify_listeners() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  if new.status in ('queued', 'blocked') and repacket.wakes(old, new) then
    -- A full notification queue would fail the commit, where no handler can catch it.
    if pg_notification_queue_usage() < 0.5 then
      perform pg_notify('repacket', new.id::text);
    end if;
  end if;
  return null;
exception when others then
  raise warning 'repacket was not notified: %', sqlerrm;
  return null;
end $$;

do $$ begin
  -- The fleet's writes would queue up behind a long wait for this lock.
  set local lock_timeout = '1s';
  create or replace trigger repacket_notify after insert or update on agent.tasks
    for each row execute function repacket.notify_listeners();
end $$;
