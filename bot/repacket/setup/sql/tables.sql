-- The tables that may hold a team's tasks: for each its name, its keys, and for each column the
-- words that its enum or its checks allow. Supabase's own schemas are left out.
select array[n.nspname, c.relname]::text[],
       array(select attname::text from pg_index i
               join pg_attribute on attrelid = c.oid and attnum = i.indkey[0]
              where indrelid = c.oid and indisunique and indnatts = 1
                and atttypid = any ('{bigint,integer,smallint,uuid}'::regtype[])
              order by indisprimary desc),
       (select json_object_agg(attname, array(
                 select enumlabel::text from pg_enum where enumtypid = atttypid
                 union all
                 select (regexp_matches(pg_get_constraintdef(oid), '''([^'']+)''', 'g'))[1]
                   from pg_constraint
                  where conrelid = c.oid and contype = 'c' and conkey = array[attnum])
                 order by attnum)
          from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped)
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
 where c.relkind in ('r', 'p') and not c.relispartition and c.relnatts > 2
   and has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')
   and n.nspname !~ '^(pg_|_|supabase_|pgsodium|graphql)'
   and n.nspname <> all (
         '{information_schema,repacket,auth,storage,realtime,vault,net,cron,extensions}')
 order by c.relname ~* 'task|job|queue|work|ticket' desc, 1 limit 200
