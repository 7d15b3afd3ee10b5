from contextlib import ExitStack, closing

import pytest

from tests.support.postgres import PostgresFleet, new_database


@pytest.fixture
def own_database(bot, postgres_server):
    """Point `bot` at a new database, which a test may spoil. Returns its fleet."""
    with ExitStack() as stack:

        def make(**how):
            url = bot.environment["REPACKET_DATABASE_URL"] = new_database(postgres_server, **how)
            return stack.enter_context(closing(PostgresFleet(url)))

        yield make
