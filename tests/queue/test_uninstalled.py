from contextlib import closing

from tests.support.cases import blocked_mistyped, healthy
from tests.support.packets import packet
from tests.support.postgres import PostgresFleet, new_database
from tests.support.postgrest import Postgrest


def test_a_dry_run_needs_no_schema_of_ours(bot, github, postgres_server):
    url = new_database(postgres_server, installed=False)
    with closing(PostgresFleet(url)) as fleet, Postgrest(url, ("public", "agent")) as api:
        repairable, sound = blocked_mistyped(fleet, github, 7), healthy(fleet, github, 8)
        fleet.claim(done := fleet.add(packet(number=9)))
        fleet.complete(done)
        done_before = blocked_mistyped(fleet, github, 9)
        before = fleet.snapshot()
        supabase = {"REPACKET_DATABASE_URL": None, "SUPABASE_URL": api.url, "SUPABASE_KEY": api.key}

        for way in ({"REPACKET_DATABASE_URL": url}, supabase):
            planned = bot.run("--dry-run", **way).actions
            assert planned == {repairable: "requeue", sound: "keep", done_before: "escalate"}
            assert "repacket init" in bot.run(code=2, **way).err

        api.exposed = ("public",)
        assert "`agent`" in bot.run("--dry-run", code=2, **supabase).err
        assert (fleet.snapshot(), github.writes) == (before, [])
