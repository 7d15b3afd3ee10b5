-- The seam's writes, on a team's own table: a repair is an update in place.

create or replace function repacket.lock(wanted repacket.id, exclusive boolean) returns void
language plpgsql set search_path = '' as $$
begin
  execute format('select from %s where %I = $1 for %s', repacket.own_table(),
                 repacket.mapping() #>> '{paths,id,0}',
                 case when exclusive then 'update' else 'share' end) using wanted;
end $$;

create or replace function repacket.refuses(enqueuer text, payload jsonb) returns boolean
language sql stable as $$ select false $$;

-- The columns that these edits touch, by name.
create or replace function repacket.columns_of(wanted repacket.id, edits jsonb) returns jsonb
language plpgsql set search_path = '' as $$
declare
  columns jsonb;
begin
  execute format(
    'select jsonb_build_object(%s) from %s where %I = $1',
    (select string_agg(format('%1$L, %1$I', edit #>> '{path,0}'), ', ')
       from jsonb_array_elements(edits) edit),
    repacket.own_table(), repacket.mapping() #>> '{paths,id,0}') into columns using wanted;
  return columns;
end $$;

-- Makes each edit in a locked row, and returns the edits that turn it back. An edit has a `path`,
-- and a `value` unless it removes a key. `text` stands in for the value in a column of text, and
-- `expected` is what must be there now. The team's triggers get the search path that `init` had.
create or replace function repacket.edit(wanted repacket.id, edits jsonb) returns jsonb
language plpgsql set search_path from current as $$
declare
  before constant jsonb := repacket.columns_of(wanted, edits);
  after jsonb := before;
  stored jsonb;
  inverse jsonb := '[]';
  edit jsonb;
  path text[];
  value jsonb;
  changed text;
  rows int;
begin
  for edit in select jsonb_array_elements(edits) loop
    path := array(select jsonb_array_elements_text(edit -> 'path'));
    value := edit -> 'value';
    if edit ? 'expected' and after #> path is distinct from edit -> 'expected' then
      raise '% of task % has been changed since the repair', array_to_string(path, '.'), wanted;
    elsif edit ? 'text' and exists (
        select from pg_catalog.pg_attribute join pg_catalog.pg_type t on t.oid = atttypid
         where attrelid = repacket.own_table()::regclass and attname = path[1]
           and t.typcategory = 'S') then
      value := edit -> 'text';
    end if;
    -- Objects that are missing on the way are part of the edit, so that an undo removes them.
    while cardinality(path) > 1 and coalesce(after #> path[:cardinality(path) - 1], 'null') = 'null'
    loop
      value := jsonb_build_object(path[cardinality(path)], value);
      path := path[:cardinality(path) - 1];
    end loop;
    inverse := (jsonb_build_object('path', path) || case when after #> path is null then '{}'
                  else jsonb_build_object('value', after #> path) end) || inverse;
    after := case when value is null then after #- path else jsonb_set(after, path, value) end;
  end loop;

  select string_agg(quote_ident(key), ', ') into changed
    from jsonb_each(after) columns where columns.value <> before -> key;
  if changed is not null then
    perform set_config('search_path', concat_ws(
      ', ', nullif(current_setting('search_path'), ''),
      quote_ident(repacket.mapping() #>> '{name,0}')), true);
    execute format(
      'update %1$s t set (%2$s) = (select %2$s from jsonb_populate_record(t.*, $2))
        where t.%3$I = $1',
      repacket.own_table(), changed, repacket.mapping() #>> '{paths,id,0}')
      using wanted, (select jsonb_object_agg(key, columns.value) from jsonb_each(after) columns
                      where columns.value <> before -> key);
    get diagnostics rows = row_count;
  end if;

  -- A trigger or a policy may have dropped the update, or a part of it.
  stored := repacket.columns_of(wanted, edits);
  for place in 0 .. jsonb_array_length(inverse) - 1 loop
    path := array(select jsonb_array_elements_text(inverse -> place -> 'path'));
    if rows <> 1 or rtrim(stored #>> path) is distinct from rtrim(after #>> path) then
      raise 'the table did not keep the new value of %', array_to_string(path, '.');
    end if;
    if to_jsonb(path) <> repacket.mapping() #> '{paths,status}' and stored #> path is not null then
      inverse := jsonb_set(inverse, array[place::text, 'expected'], stored #> path);
    end if;
  end loop;
  return inverse;
exception
  when lock_not_available or deadlock_detected or serialization_failure then
    raise;
  when others then  -- whatever a trigger or a constraint raises concerns this task alone
    raise '%', sqlerrm;
end $$;

-- Retires or repairs a task that the caller has locked. `displaced` holds the way back.
create or replace function repacket.change(
  wanted repacket.id, review jsonb, enqueuer text,
  out successor repacket.id, out displaced jsonb, out repointed bigint[])
language plpgsql set search_path = '' as $$
begin
  successor := case when review #>> '{plan,action}' = 'requeue' then wanted end;
  repointed := '{}';
  displaced := repacket.edit(wanted, (review -> 'writes') || (review -> 'optional_writes'));
exception when raise_exception then
  if review -> 'optional_writes' = '[]' then
    raise;
  end if;
  -- A column that cannot take the evidence stops no repair.
  displaced := repacket.edit(wanted, review -> 'writes');
end $$;

create or replace function repacket.revert(change repacket.history) returns void
language plpgsql set search_path = '' as $$
declare
  status text;
begin
  perform repacket.lock(change.task_id, exclusive => true);
  select t.status into status from repacket.find(change.task_id) t;
  if status = any (case when change.successor_id is null then '{cancelled}'
                        else '{queued,blocked}' end::text[]) then
    perform repacket.edit(change.task_id, change.displaced);
  else
    raise 'task % is %, so the change to it cannot be undone now',
      change.task_id, coalesce(status, 'deleted');
  end if;
end $$;
