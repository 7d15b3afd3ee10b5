do $$ begin
  if not exists (select from pg_proc
                  where pronamespace = to_regnamespace('net') and proname = 'http_post') then
    raise 'a repository_dispatch is sent by pg_net: run `create extension pg_net` first';
  elsif to_regclass('vault.decrypted_secrets') is null then
    raise 'the token for a repository_dispatch is kept in Supabase Vault, which is not installed';
  end if;
end $$;

-- When the last one was sent. A sequence, because setting one makes no other writer wait.
create sequence if not exists repacket.last_dispatch;

-- To remove: drop function repacket.send_dispatch cascade;
create or replace function repacket.send_dispatch() returns trigger
language plpgsql security definer set search_path = '' set lock_timeout = '50ms' as $$
declare
  moment bigint := extract(epoch from clock_timestamp());
  token text;
begin
  if not (new.status in ('queued', 'blocked') and repacket.wakes(old, new)) then
    return null;
  end if;
  -- A run takes longer than this to start, and then drains the whole queue.
  if moment < 10 + (select last_value from repacket.last_dispatch) then
    return null;
  end if;
  perform setval('repacket.last_dispatch', moment);
  select btrim(decrypted_secret, E' \r\n') into token
    from vault.decrypted_secrets where name = 'repacket_github_token';
  if token is null then
    raise warning 'repacket sent no dispatch: Vault has no secret named repacket_github_token';
    return null;
  end if;
  -- This only queues the request. pg_net sends it after the commit.
  perform net.http_post(
    url := tg_argv[0],
    body := '{"event_type": "repacket"}'::jsonb,
    headers := jsonb_build_object(
      'Authorization', 'Bearer ' || token,
      'Accept', 'application/vnd.github+json',
      'Content-Type', 'application/json',
      'User-Agent', 'repacket'),
    timeout_milliseconds := 5000);
  return null;
exception when others then
  -- Only the code: the message might quote the token.
  raise warning 'repacket sent no dispatch: SQLSTATE %', sqlstate;
  return null;
end $$;

do $$ begin
  -- The fleet's writes would queue up behind a long wait for this lock.
  set local lock_timeout = '1s';
  create or replace trigger repacket_dispatch after insert or update on agent.tasks
    for each row execute function repacket.send_dispatch('DISPATCH_URL');
end $$;
