-- Removes repacket's triggers, functions and history. The fleet's tasks stay as they are.
do $$
declare
  dependants text;
begin
  perform pg_advisory_xact_lock(hashtext('repacket schema'));
  if to_regnamespace('repacket') is null then
    return;
  end if;
  -- The drop would cascade to these. A view depends on a table through a rule.
  select string_agg(distinct own.identity, ', ') into dependants
    from pg_depend d,
         pg_identify_object(d.refclassid, d.refobjid, 0) used,
         pg_identify_object(d.classid, d.objid, 0) own
   where d.deptype = 'n' and used.schema = 'repacket'
     and own.schema is distinct from 'repacket'
     and own.identity !~ '(^| on | for )repacket\.|^repacket_(notify|dispatch)';
  if dependants is not null then
    raise 'these are not ours, and depend on the schema repacket: %', dependants;
  end if;

  -- The fleet's writes would queue up behind a long wait to drop a trigger.
  set local lock_timeout = '1s';
  drop schema repacket cascade;
  -- PostgREST serves no schema at all while one that it exposes is missing.
  if exists (select from pg_roles where rolname = 'authenticator') then
    create schema repacket;
  end if;
end $$;

notify pgrst, 'reload schema';
