-- Where the mapping in $1 does not fit the catalogue, as pairs of a key and what is wrong with it.
with own as (
  select c.oid, c.relkind from pg_catalog.pg_class c
    join pg_catalog.pg_namespace n on n.oid = c.relnamespace
   where jsonb_build_array(n.nspname, c.relname) = $1::jsonb -> 'name'
     and c.relkind in ('r', 'p', 'v')),
columns as (
  select a.attname::text as name, a.attnum, a.attgenerated <> '' as is_generated, a.attnotnull,
         a.atthasdef or a.attidentity <> '' as has_default, ALLOWED_WORDS as allowed,
         format_type(base.oid, null) as type, base.typcategory as category
    from own join pg_catalog.pg_attribute a on a.attrelid = own.oid
    join pg_catalog.pg_type t on t.oid = a.atttypid
    join pg_catalog.pg_type base on base.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
   where a.attnum > 0 and not a.attisdropped),
mapped as (
  select key, path ->> 0 as wanted, jsonb_array_length(path) > 1 as is_path,
         type in ('json', 'jsonb') as is_json, columns.*
    from own, (select place ->> 0, place -> 1
                 from jsonb_array_elements($1::jsonb -> 'places') place) places (key, path)
    left join columns on name = path ->> 0),
faults (key, fault) as (
  select 'name', format('there is no table %s.%s',
                        $1::jsonb #>> '{name,0}', $1::jsonb #>> '{name,1}')
   where not exists (select from own)
  union all
  select key, case
    when name is null then format(
      'there is no column "%s"; the table has %s',
      wanted, (select string_agg(name, ', ' order by attnum) from columns))
    when is_path and not is_json then format('"%s" is %s, so no path leads into it', name, type)
    when key = 'id' and type not in ('bigint', 'integer', 'smallint', 'uuid')
      then format('"%s" is %s, and an id must be an integer or a uuid', name, type)
    -- A partitioned table's key has more columns, but its ids are still made one of a kind.
    when key = 'id' and (select relkind <> 'v' from own) and not exists (
           select from own join pg_catalog.pg_index on indrelid = own.oid
            where indisunique and indpred is null and mapped.attnum = any (indkey)
              and (indnkeyatts = 1 or has_default or type = 'uuid'))
      then format('no primary key or unique index makes "%s" unique by itself', name)
    when key = 'status' and not is_json and category not in ('S', 'E')
         and type not in ('bigint', 'integer', 'smallint')
      then format('"%s" is %s, and a status must be text, an enum or an integer', name, type)
    when key in ('criteria', 'evidence', 'body') and not is_json and category not in ('S', 'A')
      then format('"%s" is %s, which holds no text', name, type)
    when key not in ('id', 'repo', 'issue', 'title', 'blocker') and is_generated
      then format('"%s" is generated, so a repair cannot write it', name)
    when key = 'clear' and attnotnull and not is_path
      then format('"%s" cannot be null; give it a value under `reset`', name)
    end from mapped
  union all
  select word.key, case
    when category = 'N' and word.text !~ '^-?[0-9]+$'
      then format('"%s" is not a number, and "%s" is %s', word.text, name, type)
    when category <> 'N' and allowed <> '{}' and word.text <> all (allowed)
      then format('"%s" is none of the values of "%s": %s',
                  word.text, name, array_to_string(allowed, ', '))
    end
    from (select key, jsonb_array_elements_text(value) as text
            from jsonb_each($1::jsonb -> 'words')) word
    join mapped
      on mapped.key = case when word.key in ('triage', 'fix') then 'kind' else 'status' end
   where not is_path)
select coalesce(json_agg(json_build_array(key, fault)), '[]') from faults where fault is not null
