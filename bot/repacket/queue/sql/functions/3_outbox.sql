create or replace function repacket.sync(p jsonb) returns json
language plpgsql set search_path = '' as $$
begin
  insert into repacket.issues as i (repo, number, evidence, replies)
  values (p #>> '{issue,0}', (p #>> '{issue,1}')::bigint, coalesce(p -> 'evidence', '{}'),
          coalesce(p -> 'replies', '{}'))
  on conflict (repo, number) do update
    set evidence = i.evidence || excluded.evidence, replies = i.replies || excluded.replies
   where i.evidence <> i.evidence || excluded.evidence or excluded.replies <> '{}';

  insert into repacket.outbox as o (repo, number, relabel)
  values (p #>> '{issue,0}', (p #>> '{issue,1}')::bigint, coalesce((p -> 'relabel')::bool, false))
  on conflict (repo, number) do update
    set version = o.version + 1, relabel = o.relabel or excluded.relabel, set_aside = false,
        not_before = now();
  return 'null';
end $$;

create or replace function repacket.claim_deliveries(p jsonb) returns json
language sql set search_path = '' as $$
  with due as (
    select repo, number from repacket.outbox
     where not set_aside and not_before <= now()
       -- Our own lease is ours again after a lost reply; a failure under our token is not retried.
       and case when lease_token = (p ->> 'token')::uuid then lease_until is not null
                else coalesce(lease_until <= now(), true) end
       and (not p ? 'issues' or
            jsonb_build_array(repo, number) in (select jsonb_array_elements(p -> 'issues')))
     order by failures, queued_at, number limit (p ->> 'limit')::int
       for update skip locked),
  leased as (
    update repacket.outbox o
       set lease_token = (p ->> 'token')::uuid,
           lease_until = now() + make_interval(secs => (p ->> 'seconds')::float)
      from due where (o.repo, o.number) = (due.repo, due.number)
    returning o.*),
  reviewed as (
    select repo, number, json_object_agg(
             r.task_id, json_build_object('fingerprint', r.fingerprint, 'plan', r.plan)) as reviews
      from repacket.reviews r join due using (repo, number) group by repo, number)
  select coalesce(json_agg(json_build_object(
           'issue', json_build_array(repo, number), 'version', o.version, 'relabel', o.relabel,
           'failures', o.failures, 'comment_id', i.comment_id, 'labelled_for', i.labelled_for,
           'evidence', array(select value from jsonb_each(i.evidence)),
           'replies', array(select value from jsonb_each(i.replies)),
           'reviews', coalesce(reviewed.reviews, '{}'),
           'records', array(
             select repacket.record(h) from repacket.history h
              where (h.repo, h.number) = (o.repo, o.number) order by h.id))
         order by o.failures, o.queued_at, number), '[]')
    from leased o join repacket.issues i using (repo, number)
    left join reviewed using (repo, number)
$$;

create or replace function repacket.finish_delivery(p jsonb) returns json
language plpgsql set search_path = '' as $$
declare
  issue_repo text := p #>> '{issue,0}';
  issue_number bigint := p #>> '{issue,1}';
  entry repacket.outbox;
  writes int := p -> 'writes';
begin
  -- Same order of locks as `sync`.
  perform from repacket.issues where (repo, number) = (issue_repo, issue_number) for update;
  select * into entry from repacket.outbox
   where (repo, number) = (issue_repo, issue_number) for update;
  if writes > 0 then
    delete from repacket.writes where at < now() - interval '1 hour';
    insert into repacket.writes (count) values (writes);
  end if;

  if entry.lease_token is distinct from (p ->> 'token')::uuid then
    -- Another bot took over, and our late writes may have crossed its own: look once more.
    if writes > 0 then
      update repacket.issues set labelled_for = null
       where (repo, number) = (issue_repo, issue_number) and p ->> 'labelled_for' is not null;
      perform repacket.sync(jsonb_build_object(
        'issue', p -> 'issue', 'relabel', p ->> 'labelled_for' is not null));
    end if;
    return 'null';
  end if;

  update repacket.issues
     set comment_id = coalesce(p ->> 'comment_id', comment_id),
         labelled_for = coalesce(p ->> 'labelled_for', labelled_for)
   where (repo, number) = (issue_repo, issue_number);
  if p ->> 'state' <> 'done' then
    update repacket.outbox
       set lease_until = null, last_error = p ->> 'error',
           failures = failures + (p ->> 'state' = 'failed')::int,
           set_aside = p ->> 'state' = 'set_aside' and version = (p ->> 'version')::bigint,
           not_before = now() + make_interval(secs => (p ->> 'retry_after')::float)
     where (repo, number) = (issue_repo, issue_number) and lease_until is not null;
  elsif entry.version = (p ->> 'version')::bigint then
    delete from repacket.outbox where (repo, number) = (issue_repo, issue_number);
  else
    update repacket.outbox set lease_token = null, lease_until = null, failures = 0
     where (repo, number) = (issue_repo, issue_number);
  end if;
  return 'null';
end $$;

create or replace function repacket.recent_writes(p jsonb) returns json
language sql stable set search_path = '' as $$
  select coalesce(json_agg(extract(epoch from now() - at)), '[]')
    from repacket.writes, generate_series(1, count) where at > now() - interval '1 hour'
$$;
