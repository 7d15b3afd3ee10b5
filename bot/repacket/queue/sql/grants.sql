-- Supabase's recipe for exposing a schema opens it to its public roles. Ours rewrites the queue.
do $$
declare
  role text;
begin
  for role in
    select 'public' union all
    select quote_ident(rolname) from pg_roles where rolname in ('anon', 'authenticated')
  loop
    execute format('revoke all on schema SCHEMA from %s', role);
    execute format('revoke all on all tables in schema SCHEMA from %s', role);
    execute format('revoke all on all sequences in schema SCHEMA from %s', role);
    execute format('revoke all on all functions in schema SCHEMA from %s', role);
  end loop;
  if exists (select from pg_roles where rolname = 'service_role') then
    grant usage on schema SCHEMA to service_role;
    grant select, insert, update, delete on all tables in schema SCHEMA to service_role;
    grant execute on all functions in schema SCHEMA to service_role;
  end if;
end $$;

notify pgrst, 'reload schema';
