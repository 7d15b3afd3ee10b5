-- Installs the queue, unless an earlier run has. The schema's comment marks it as ours.
do $install$
declare
  mark constant text := 'A queue for coding agents, installed by `repacket init --with-queue`.';
  others text;
begin
  if obj_description(to_regnamespace('agent'), 'pg_namespace') = mark then
    return;
  elsif to_regclass('agent.tasks') is not null then
    raise 'the table agent.tasks exists already. If it is the fleet''s queue, %',
      'leave out --with-queue; if it is your own, map it under [table]';
  end if;
  select string_agg((pg_identify_object(classid, objid, 0)).identity, ', ') into others
    from pg_depend
   where refclassid = 'pg_namespace'::regclass and refobjid = to_regnamespace('agent')
     and classid <> 'pg_default_acl'::regclass;
  if others is not null then
    raise 'the queue needs the schema agent to itself, which holds %', left(others, 300);
  end if;
  execute $queue$
QUEUE
  $queue$;
  execute format('comment on schema agent is %L', mark);
end $install$;
