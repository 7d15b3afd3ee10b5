-- The functions in this folder reach a task only through the seam, which fleet_table/ and
-- own_table/ each implement: find, live_tasks, ids_after, outline, holders, missing and last_claim
-- to read, and lock, refuses, change and revert to write.

-- The row goes as text, so that one that a client cannot parse spoils no other in its batch. A row
-- over 1 MB goes as its outline, followed by its size.
create or replace function repacket.reviewable_row(id repacket.id, status text, whole text)
returns json language sql stable as $$
  select case when octet_length(whole) <= 1000000 then json_build_array(id, status, whole)
    else json_build_array(id, status, repacket.outline(whole::jsonb)::text, octet_length(whole)) end
$$;

create or replace function repacket.ids(list jsonb) returns repacket.id[]
language sql immutable as $$
  select array(select jsonb_array_elements_text(coalesce(list, '[]'))::repacket.id)
$$;

create or replace function repacket.record(h repacket.history) returns json
language sql stable as $$
  select json_build_object(
    'id', h.id, 'at', h.at, 'plan', h.plan, 'answer', h.answer, 'edits', h.edits,
    'reply', h.reply, 'run', h.run,
    'before', case when octet_length(h.before::text) <= 1000000 then h.before
                   else repacket.outline(h.before) end,
    'issue', case when h.number is not null then json_build_array(h.repo, h.number) end,
    'successor', h.successor_id, 'undone', h.undone_at is not null,
    'successor_status', (select t.status from repacket.find(h.successor_id) t))
$$;
