-- One trigger for each repository whose workflow is started. This adds the one that was asked
-- for, if any, and upgrades the single trigger of release 0.1, which fired for every task.
do $dispatch$
declare
  asked constant jsonb := 'ASKED';  -- each address to call, with any other repositories it serves
  current_names constant jsonb := 'CURRENT_NAMES';  -- of renamed repositories
  targets jsonb := asked;
  address text;
  served jsonb;
  repo text;
  name text;
  names text[];
begin
if asked = '{}' and to_regproc('repacket.send_dispatch') is null then
  return;
elsif asked <> '{}' and not exists (
    select from pg_proc where pronamespace = to_regnamespace('net') and proname = 'http_post') then
  raise 'a repository_dispatch is sent by pg_net: run `create extension pg_net` first';
elsif asked <> '{}' and to_regclass('vault.decrypted_secrets') is null then
  raise 'the token for a repository_dispatch is kept in Supabase Vault, which is not installed';
end if;

-- The fleet's writes would queue up behind a long wait for the table's lock.
set local lock_timeout = '1s';

select split_part(encode(tgargs, 'escape'), '\000', 1) into address from pg_trigger
 where tgrelid = to_regclass('agent.tasks') and tgname = 'repacket_dispatch';
if found then
  targets := jsonb_build_object(address, '[]'::jsonb) || asked;
  drop function repacket.send_dispatch cascade;
  drop sequence if exists repacket.last_dispatch;
end if;

-- Its arguments are the address, the repository, and a sequence with the time of the last
-- dispatch. A sequence, because setting one makes no other writer wait.
create or replace function repacket.send_dispatch() returns trigger
language plpgsql security definer set search_path = '' set lock_timeout = '50ms' as $$
declare
  moment bigint := extract(epoch from clock_timestamp());
  last_sent bigint;
  token text;
begin
  if not repacket.wakes(old, new) then
    return null;
  end if;
  execute format('select last_value from repacket.%I', tg_argv[2]) into last_sent;
  -- A run takes longer than this to start, and then drains the whole queue.
  if moment < last_sent + 10 then
    return null;
  end if;
  perform setval(format('repacket.%I', tg_argv[2]), moment);
  select btrim(decrypted_secret, E' \r\n') into token from vault.decrypted_secrets s
   where lower(s.name) in ('repacket_github_token', 'repacket_github_token:' || tg_argv[1])
   order by length(s.name) desc limit 1;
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

for address, served in select * from jsonb_each(targets) loop
  repo := lower(substring(address from '([^/]+/[^/]+)/dispatches$'));
  names := array(select coalesce(current_names ->> n, n)
                   from jsonb_array_elements_text(served || to_jsonb(repo)) n);
  name := 'repacket_dispatch_' || left(md5(coalesce(current_names ->> repo, repo)), 12);
  names := names || array(select key from jsonb_each_text(current_names) where value = any(names));
  execute format('create sequence if not exists repacket.%I', name);
  execute format(
    $$create or replace trigger %I after insert or update on agent.tasks for each row
        when (new.status in ('queued', 'blocked')
              and lower(btrim(new.payload ->> 'repo')) = any(%L::text[]))
        execute function repacket.send_dispatch(%L, %L, %L)$$,
    name, names, address, repo, name);
end loop;
end $dispatch$;
