-- The seam's reads, on a team's own table. Most set no search_path, which would stop inlining.

create or replace function repacket.own_table() returns text
language sql immutable as $$
  select quote_ident(m #>> '{name,0}') || '.' || quote_ident(m #>> '{name,1}')
    from repacket.mapping() m
$$;

-- A `json` value may hold a NUL character, which `jsonb` refuses.
create or replace function repacket.without_nul(value json) returns jsonb
language sql immutable as $$
  select case when strpos(value::text, E'\\u0000') = 0 then value::jsonb else
    regexp_replace(value::text, E'(?<!\\\\)((?:\\\\\\\\)*)(?:\\\\u0000)+', E'\\1', 'g')::jsonb end
$$;

-- The whole row counts, since a worker may take it by a column that is not mapped.
create or replace function repacket.digest(t anyelement) returns text
language sql stable set timezone = 'UTC' as $$
  select to_hex(hashtextextended(to_json(t)::text, 0))
$$;

-- The only functions that name the table. Their bodies are text, so they make nothing depend on it,
-- and hold up none of its migrations.
do $generate$
declare
  mapping constant jsonb := repacket.mapping();
  id constant text := mapping #>> '{paths,id,0}';
  fields text;
  issue text;
  is_live text;
  head text;
  body text;
begin
  with mapped as (
    select key, a.attname,
           case when 'json'::regtype in (t.oid, t.typbasetype) then 'repacket.without_nul(t.%I)'
                when 'jsonb'::regtype in (t.oid, t.typbasetype) then 't.%I'
                when t.typcategory = 'S' then 'to_jsonb(t.%I::text)'
                else 'to_jsonb(t.%I)' end as form,
           array(select jsonb_array_elements_text(path - 0)) as path
      from jsonb_each(
             mapping -> 'paths' || '{"created_at": ["created_at"], "updated_at": ["updated_at"]}')
           paths (key, path)
      join pg_attribute a on attrelid = repacket.own_table()::regclass and attname = path ->> 0
      join pg_type t on t.oid = atttypid),
  live as (
    select string_agg(quote_literal(word), ', ') as words
      from unnest(array['queued', 'blocked', 'claimed']) key,
           jsonb_array_elements_text(mapping -> 'words' -> key) word)
  select string_agg(format('%L, %s #> %L', key, format(form, attname), path), ', '),
         max(format('%s #> %L', format(form, attname), path)) filter (where key = 'issue'),
         -- A plain column is compared as it is, so that an index on it serves.
         max(case when form like 'to_jsonb%' then format('t.%I in (%s)', attname, words)
                  else format('%s #>> %L in (%s)', format(form, attname), path, words) end)
           filter (where key = 'status')
    into fields, issue, is_live from mapped, live;
  fields := format('jsonb_build_object(%s)', fields);

  for head, body in values
    ('own_row(repacket.id) returns table (fields jsonb, fingerprint text)',
     'select %3$s, repacket.digest(t.*) from %1$s t where t.%2$I = $1'),
    ('own_rows(boolean) returns table (id repacket.id, fields jsonb, issue jsonb)',
     'select t.%2$I::repacket.id, %3$s, %5$s from %1$s t
       where case when $1 then %4$s else (%4$s) is not true end'),
    ('ids_after(repacket.id, int) returns setof repacket.id',
     '(select t.%2$I::repacket.id from %1$s t where $1 is null order by t.%2$I limit $2) union all
      (select t.%2$I::repacket.id from %1$s t where t.%2$I > $1 order by t.%2$I limit $2)')
  loop
    execute format('create or replace function repacket.%s language sql stable as %L',
                   head, format(body, repacket.own_table(), id, fields, is_live, issue));
  end loop;
end $generate$;

-- These three read a row's fields as `repacket_packets.own_task` does.
create or replace function repacket.status_of(fields jsonb) returns text
language sql immutable as $$
  select coalesce(
    (select key from unnest(array['queued', 'blocked', 'claimed', 'done', 'cancelled']) key
      where repacket.mapping() -> 'words' -> key ? (fields ->> 'status')),
    case when fields ->> 'status' in ('queued', 'blocked', 'claimed')
         then 'unmapped ' || (fields ->> 'status') else fields ->> 'status' end,
    'unset')
$$;

create or replace function repacket.number_of(fields jsonb) returns bigint
language sql immutable as $$
  select substring(
    btrim(coalesce(fields #>> '{issue,number}', fields ->> 'issue'), E' \t\r\n') from
    '^(?:#|[^/#]+/[^/#]+#|https?://[^/]+/(?:repos/)?[^/#]+/[^/#]+/(?:issues|pulls?)/)?'
    '([1-9][0-9]{0,17})(?:[/?#].*)?$')::bigint
$$;

create or replace function repacket.repo_of(fields jsonb) returns text
language sql immutable as $$
  select coalesce(
    nullif(regexp_replace(btrim(fields ->> 'repo', E' \t\r\n'),
                          '^(https?://[^/]+/|git@[^:]+:)|([.]git)?/?$', '', 'g'), ''),
    substring(btrim(fields ->> 'issue', E' \t\r\n') from
              '^(?:https?://[^/]+/(?:repos/)?)?([^/#]+/[^/#]+)(?:#|/issues/|/pulls?/)[1-9]'),
    repacket.mapping() ->> 'default_repo')
$$;

-- No class of a block is known, so the status word stands for it. What a successor of the fleet's
-- carries as `payload.repacket` comes from our history, and so stays out of the team's row.
create or replace function repacket.find(wanted repacket.id) returns setof repacket.task
language sql stable as $$
  select wanted, status, status in ('queued', 'blocked', 'claimed'), fields ->> 'kind', null::text,
         'general', false, case when status = 'blocked' then fields ->> 'status' end,
         repacket.repo_of(fields), repacket.number_of(fields), '[]'::jsonb, fingerprint,
         (fields || jsonb_build_object('record', (
            select h.plan #> '{repaired,payload,repacket}' from repacket.history h
             where h.successor_id = wanted and h.undone_at is null
             order by h.id desc limit 1)))::text
    from (select * from repacket.own_row(wanted) offset 0) t, repacket.status_of(fields) status
$$;

create or replace function repacket.live_tasks()
returns table (id repacket.id, queue text, number bigint)
language sql stable set search_path = '' set jit = off as $$
  select id, 'general', repacket.number_of(jsonb_build_object('issue', issue))
    from repacket.own_rows(true)
$$;

-- The evidence becomes an object, which no repair adds to, and so none overwrites.
create or replace function repacket.outline(whole jsonb) returns jsonb
language sql stable as $$
  select jsonb_object_agg(key, case when octet_length(value::text) <= 2000 then value
                                    when key = 'evidence' then '{"unread": true}' end)
    from jsonb_each(whole)
$$;

-- The tasks of these issues, given as `owner/repo#number`, that are not live. The table may not say
-- how they ended, so each counts as done. One scan, for the whole batch.
create or replace function repacket.holders(keys jsonb) returns json
language sql stable as $$
  select coalesce(json_agg(json_build_array(id, 'done', fields ->> 'kind', key)), '[]')
    from (select * from repacket.own_rows(false)
           where keys <> '[]' and issue::text ~ (  -- a cheap test, before any other field is read
             select E'\\m(' || string_agg(distinct substring(key from '[0-9]+$'), '|') || E')\\M'
               from jsonb_array_elements_text(keys) key) offset 0) t,
         lower(repacket.repo_of(fields) || '#' || repacket.number_of(fields)) key
   where keys ? key and repacket.status_of(fields) not in ('failed', 'cancelled')
$$;

-- The table's words for kinds, the commonest in a sample first, and then the rest that it allows.
create or replace function repacket.kinds(p jsonb) returns json
language sql stable set search_path = '' set jit = off as $$
  select coalesce(json_agg(kind order by uses desc, kind), '[]') from (
    select kind, sum(uses) as uses from (
      (select fields ->> 'kind' as kind, 1 as uses from repacket.own_rows(true) limit 5000)
      union all (select fields ->> 'kind', 1 from repacket.own_rows(false) limit 5000)
      union all
      select unnest(ALLOWED_WORDS), 0 from pg_catalog.pg_attribute a
       where attrelid = repacket.own_table()::regclass
         and attname = repacket.mapping() #>> '{paths,kind,0}') sample
     group by 1 order by 2 desc limit 100) counted
   where kind is not null
$$;

create or replace function repacket.missing(enqueuer text) returns setof text
language sql stable as $$
  select format('the update privilege on %s', name) from repacket.own_table() name
   where not has_any_column_privilege(name, 'update')
  union all
  select format('a role that bypasses row security on %s', name) from repacket.own_table() name
   where row_security_active(name)
$$;

create or replace function repacket.last_claim() returns timestamptz
language sql stable as $$ select null::timestamptz $$;
