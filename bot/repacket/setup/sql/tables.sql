-- The tables that may hold a team's tasks: for each its name, its keys, and for each column the
-- words that it allows or defaults to. Supabase's own schemas are left out.
select array[n.nspname, c.relname]::text[],
       array(select attname::text from pg_index i
               join pg_attribute on attrelid = c.oid and attnum = any (i.indkey)
              where indrelid = c.oid and indisunique and indpred is null
                and (indnkeyatts = 1 and attnum = i.indkey[0] or relkind = 'p' and atthasdef)
                and atttypid = any ('{bigint,integer,smallint,uuid}'::regtype[])
              order by indisprimary desc),
       (select json_object_agg(attname, ALLOWED_WORDS || array(
                 select substring(pg_get_expr(adbin, adrelid) from '^''([^'']+)''::')
                   from pg_attrdef where (adrelid, adnum) = (a.attrelid, a.attnum))
                 order by attnum)
          from pg_attribute a where attrelid = c.oid and attnum > 0 and not attisdropped)
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
 where c.relkind in ('r', 'p') and not c.relispartition and c.relnatts > 2
   and has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')
   and n.nspname !~ '^(pg_|_|supabase_|pgsodium|graphql)'
   and n.nspname <> all (
         '{information_schema,repacket,auth,storage,realtime,vault,net,cron,extensions}')
 order by c.relname ~* 'task|job|queue|work|ticket' desc, 1 limit 200
