-- The lease is a row of ours, so a claim neither locks the fleet's row nor spends an attempt.
-- `due` holds [id, reviewed fingerprint, reviewed facts] as the caller saw them: a task that another
-- bot has reviewed since then is not claimed.
create or replace function repacket.claim(p jsonb) returns json
language sql set search_path = '' set enable_seqscan = off set jit = off as $$
  with won as (
    insert into repacket.reviews as r (task_id, fingerprint, facts, lease_token, lease_until)
    select (due ->> 0)::repacket.id, due ->> 1, due ->> 2, (select (p ->> 'token')::uuid),
           (select now() + make_interval(secs => (p ->> 'seconds')::float))
      from jsonb_array_elements(p -> 'due') due order by 1
    on conflict (task_id) do update
      set lease_token = excluded.lease_token, lease_until = excluded.lease_until
     where (coalesce(r.lease_until <= now(), true) or r.lease_token = excluded.lease_token)
       and (r.fingerprint, r.facts) is not distinct from (excluded.fingerprint, excluded.facts)
    returning task_id)
  select coalesce(json_agg(json_build_array(
           t.fingerprint, repacket.reviewable_row(t.id, t.status, t.whole))), '[]')
    from won cross join lateral (select * from repacket.find(won.task_id) offset 0) t
$$;

create or replace function repacket.renew(p jsonb) returns json
language sql set search_path = '' as $$
  update repacket.reviews set lease_until = now() + make_interval(secs => (p ->> 'seconds')::float)
   where task_id in (
     select task_id from repacket.reviews
      where task_id = any (repacket.ids(p -> 'ids'))
        and lease_token = (p ->> 'token')::uuid and lease_until is not null
      order by task_id for update);
  select 'null'::json
$$;

create or replace function repacket.set_bookmark(p jsonb) returns json
language sql set search_path = '' as $$
  insert into repacket.bookmarks (reader, at, full_pass_at)
  values (p ->> 'reader', (p ->> 'at')::float, (p ->> 'full_pass_at')::float)
  on conflict (reader) do update set at = excluded.at, full_pass_at = excluded.full_pass_at;
  select 'null'::json
$$;

-- The task was due, and no list of updated issues may show that again: forget its last review.
create or replace function repacket.release(p jsonb) returns json
language sql set search_path = '' as $$
  update repacket.reviews set lease_token = null, lease_until = null, facts = null
   where task_id in (
     select task_id from repacket.reviews
      where task_id = any (repacket.ids(p -> 'ids'))
        and lease_token = (p ->> 'token')::uuid and lease_until is not null
      order by task_id for update);
  select 'null'::json
$$;

-- Healthy tasks, in one statement. Nothing is compared: a task that changed meanwhile no longer
-- matches the fingerprint that is stored here, and comes up again.
create or replace function repacket.approve(p jsonb) returns json
language sql set search_path = '' set enable_seqscan = off set jit = off as $$
  with approved as materialized (
    select (task ->> 0)::repacket.id as id, task ->> 1 as fingerprint, task ->> 2 as facts,
           task #>> '{3,0}' as repo, (task #>> '{3,1}')::bigint as number
      from jsonb_array_elements(p -> 'tasks') task order by 1)
  update repacket.reviews r
     set lease_until = null, plan = null, fingerprint = a.fingerprint, facts = a.facts,
         repo = a.repo, number = a.number
    from approved a
   where r.task_id = a.id and r.task_id = any (array(select id from approved))
     and r.lease_token = (p ->> 'token')::uuid;
  select 'null'::json
$$;

-- Returns the successor's id, if any. Raises RP001 where the queue is no longer as it was reviewed,
-- with the outcome's code as its hint, unless that is `changed`.
create or replace function repacket.apply(token uuid, enqueuer text, review jsonb)
returns repacket.id language plpgsql set search_path = '' as $$
declare
  verdict jsonb := review -> 'plan';
  twin repacket.id := verdict ->> 'duplicate_of';
  wanted repacket.id := review ->> 'task';
  changes boolean := verdict ->> 'action' in ('requeue', 'retire');
  lease repacket.reviews;
  task repacket.task;
  earlier repacket.history;
  successor repacket.id;
  displaced jsonb;
  repointed bigint[] := '{}';
begin
  select * into lease from repacket.reviews where task_id = wanted for update;
  -- A commit that is repeated after a lost reply returns its first result.
  select * into earlier from repacket.history where task_id = wanted and lease_token = token;
  if found or (lease.lease_token = token and lease.lease_until is null) then
    return earlier.successor_id;
  end if;
  if lease.lease_token is distinct from token then
    raise 'the lease on it ran out, and another run took it' using errcode = 'RP001', hint = 'taken';
  elsif lease.lease_until <= now() then
    raise 'the lease on it ran out; if that repeats, raise --lease'
      using errcode = 'RP001', hint = 'lease_ran_out';
  end if;

  if changes then
    perform repacket.lock(wanted, exclusive => true);
  end if;
  select * into task from repacket.find(wanted);
  if task.fingerprint is distinct from review ->> 'fingerprint'
     or (changes and task.status <> 'queued' and not task.packet_blocked
         and not coalesce(task.block_class = left(review ->> 'block_class', 200), false))
  then
    raise 'it changed during the review, and is now %', coalesce(task.status, 'deleted')
      using errcode = 'RP001';
  end if;

  if twin is not null then
    perform repacket.lock(twin, exclusive => false);
    if not exists (select from repacket.find(twin) t where t.is_live) then
      raise 'task %, which it doubled, has ended', twin using errcode = 'RP001';
    end if;
  end if;

  if changes then
    select * into successor, displaced, repointed from repacket.change(wanted, review, enqueuer);
  end if;
  if changes or review ->> 'answer' is not null
     or (verdict -> 'defects' <> '[]' and verdict is distinct from lease.plan) then
    insert into repacket.history
      (lease_token, task_id, repo, number, plan, answer, edits, reply, run, before, successor_id,
       displaced, repointed)
    values (token, task.id, review #>> '{issue,0}', (review #>> '{issue,1}')::bigint, verdict,
            review ->> 'answer', coalesce(review -> 'edits', '{}'), review ->> 'reply',
            review ->> 'run',
            -- An undo needs the whole row, however large.
            case when (review -> 'outline')::boolean and not changes
                 then repacket.outline(task.whole::jsonb) else task.whole::jsonb end,
            successor, displaced, repointed);
  end if;

  if changes then
    delete from repacket.reviews where task_id = task.id;
  else
    update repacket.reviews
       set lease_until = null, fingerprint = review ->> 'fingerprint', facts = review ->> 'facts',
           repo = review #>> '{issue,0}', number = (review #>> '{issue,1}')::bigint, plan = verdict
     where task_id = task.id;
  end if;
  -- The successor is our own work on these same facts, so it needs no review of its own.
  if successor is not null then
    delete from repacket.reviews where task_id = successor;
    insert into repacket.reviews (task_id, fingerprint, facts, repo, number)
    select t.id, t.fingerprint, review ->> 'facts', review #>> '{issue,0}',
           (review #>> '{issue,1}')::bigint
      from repacket.find(successor) t;
  end if;
  if (review -> 'deliver')::boolean then
    perform repacket.sync(review);
  end if;
  return successor;
end $$;

-- Each review is applied whole or not at all, and one that fails does not undo the others.
-- Plans last as long as the connection, so one that scans a small table would scan it grown.
create or replace function repacket.commit(p jsonb) returns json
language plpgsql set search_path = '' set lock_timeout = '2s' set enable_seqscan = off set jit = off
as $$
declare
  review jsonb;
  outcomes json[] := '{}';
  outcome json;
  code text;
begin
  for review in select jsonb_array_elements(p -> 'reviews') loop
    begin
      outcome := json_build_object(
        'state', 'applied',
        'successor', repacket.apply((p ->> 'token')::uuid, p ->> 'enqueuer', review));
    exception
      when sqlstate 'RP001' then
        get stacked diagnostics code = pg_exception_hint;
        outcome := json_build_object(
          'state', 'overtaken', 'code', coalesce(nullif(code, ''), 'changed'), 'why', sqlerrm);
      when lock_not_available then
        outcome := json_build_object(
          'state', 'overtaken', 'code', 'locked', 'why', 'another session has locked a row that it needs');
        -- The waits of one batch must not add up to the statement's time-out.
        set local lock_timeout = '40ms';
      when deadlock_detected or unique_violation then
        outcome := json_build_object(
          'state', 'overtaken', 'code', 'changed', 'why', 'another worker was changing it');
      when raise_exception or data_exception or integrity_constraint_violation then
        outcome := json_build_object('state', 'refused', 'why', sqlerrm);
    end;
    outcomes := outcomes || outcome;
  end loop;
  return to_json(outcomes);
end $$;

-- Forget the reviews of tasks that have ended, and take back the questions about those that a
-- worker has, or has since blocked under another class.
create or replace function repacket.tidy(p jsonb) returns json
language plpgsql set search_path = '' set jit = off as $$
declare
  ended repacket.reviews;
begin
  for ended in
    delete from repacket.reviews where task_id in (
      select task_id from repacket.reviews r
       where coalesce(lease_until <= now(), true) and coalesce(
               (select not t.is_live
                       or (r.plan ->> 'action' is not distinct from 'escalate'
                           and t.status <> 'queued' and not t.packet_blocked
                           and r.fingerprint is distinct from t.fingerprint)
                  from repacket.find(r.task_id) t), true)
         for update skip locked)
    returning *
  loop
    if ended.plan ->> 'action' = 'escalate' and ended.number is not null then
      perform repacket.sync(jsonb_build_object('issue', jsonb_build_array(ended.repo, ended.number)));
    end if;
  end loop;
  return 'null';
end $$;
