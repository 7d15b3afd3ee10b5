-- Whether a write by the fleet calls for a review now. Claims, heartbeats, retries and repacket's
-- own repairs do not. Our own are known by the call stack.
create or replace function repacket.wakes(before agent.tasks, after agent.tasks) returns boolean
language plpgsql set search_path = '' as $$
declare
  stack text;
begin
  if after.status <> 'queued' and not repacket.packet_blocked(after) then
    return false;
  end if;
  if before.payload = after.payload and (
       before.status = after.status
       or (after.status = 'queued' and before.status in ('claimed', 'parked'))) then
    return false;
  end if;
  get diagnostics stack = pg_context;
  return stack !~ 'repacket\.(commit|undo)\(';
end $$;
