-- Ties the schema to the table that it serves: the fleet's, or the one that `wanted` maps.
do $bind$
declare
  wanted constant jsonb := $json$MAPPING$json$;
  installed jsonb := 'null';
  faults text;
begin
  if to_regproc('repacket.mapping') is not null then
    installed := repacket.mapping();
  end if;
  if exists (select from repacket.migrations where version > VERSION) then
    raise 'the repacket schema here is newer than this release: upgrade repacket';
  elsif wanted = 'null' and installed <> 'null' then
    raise 'the repacket schema here serves %.%, and these settings have no [table]',
      installed #>> '{name,0}', installed #>> '{name,1}';
  elsif wanted = 'null' and to_regclass('agent.tasks') is null then
    raise 'this database has no table agent.tasks: map your own under [table], or add --with-queue';
  elsif wanted <> 'null' then
    select string_agg(format('table.%s: %s', fault ->> 0, fault ->> 1), '; ') into faults
      from json_array_elements(repacket.table_faults(wanted)) fault;
  end if;
  if faults is not null then
    raise '%', faults;
  elsif exists (select from repacket.migrations)
        and (installed -> 'name', installed #> '{paths,id}')
            is distinct from (wanted -> 'name', wanted #> '{paths,id}') then
    raise 'the repacket schema here holds the history of another table.name or table.id: %',
      'run `repacket init --remove` first';
  end if;

  if to_regtype('repacket.id') is not null then
    null;
  elsif exists (
      select from pg_attribute a join pg_type t on t.oid = atttypid
       where attrelid = to_regclass(
               quote_ident(wanted #>> '{name,0}') || '.' || quote_ident(wanted #>> '{name,1}'))
         and attname = wanted #>> '{paths,id,0}' and 'uuid'::regtype in (t.oid, typbasetype)) then
    create domain repacket.id as uuid;
  else
    create domain repacket.id as bigint;
  end if;
  execute format(
    'create or replace function repacket.mapping() returns jsonb language sql immutable as %L',
    format('select %L::jsonb', case when wanted = 'null' then wanted else wanted - 'places' end));
end $bind$;
