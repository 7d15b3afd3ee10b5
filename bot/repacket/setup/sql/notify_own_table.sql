-- Tells of a waiting row when a mapped value is new. Our own writes are known by the call stack.
create or replace function repacket.notify_listeners() returns trigger
language plpgsql security definer set search_path = '' as $$
declare
  fields jsonb;
  earlier jsonb;
  stack text;
begin
  select jsonb_object_agg(key, after #> path), jsonb_object_agg(key, before #> path)
    into fields, earlier
    from to_jsonb(new) after, to_jsonb(old) before, jsonb_each(repacket.mapping() -> 'paths'),
         lateral (select array(select jsonb_array_elements_text(value))) steps (path);
  get diagnostics stack = pg_context;
  -- A full notification queue would fail the commit, where no handler can catch it.
  if fields <> earlier and repacket.status_of(fields) in ('queued', 'blocked')
     and stack !~ 'repacket\.(commit|undo)\(' and pg_notification_queue_usage() < 0.5 then
    perform pg_notify('repacket', fields ->> 'id');
  end if;
  return null;
exception when others then
  raise warning 'repacket was not notified: %', sqlerrm;
  return null;
end $$;

do $$ begin
  -- The team's writes would queue up behind a long wait for this lock.
  set local lock_timeout = '1s';
  execute format(
    'create or replace trigger repacket_notify after insert or update on %s
       for each row execute function repacket.notify_listeners()', repacket.own_table());
end $$;
