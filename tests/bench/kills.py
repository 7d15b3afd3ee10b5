"""SIGKILL the bot 1,000 times, and check every scene: python -m tests.bench.kills"""

import argparse
import random
import time
from collections import Counter
from contextlib import closing

from tests.bench import workload
from tests.faults.processes import BotProcess, run_killed_at
from tests.faults.scene import Scene
from tests.support.bot import Bot
from tests.support.cases import REPO
from tests.support.github import GitHubDouble
from tests.support.postgres import PostgresFleet, new_database
from tests.support.postgrest import Postgrest

STEPS = 62  # a little over what an undisturbed run takes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance, struck, scenes = random.Random(options.seed), Counter(), 0
    started = time.monotonic()
    with workload.postgres() as server, GitHubDouble() as github:
        url = new_database(server)
        with Postgrest(url) as api, closing(PostgresFleet(url)) as fleet:
            bot = Bot(
                {"SUPABASE_URL": api.url, "SUPABASE_KEY": api.key, "REPACKET_CLONE": "0"}
                | {"GITHUB_API_URL": github.url, "GITHUB_TOKEN": github.token}
                | {"GITHUB_REPOSITORY": REPO}
            )
            while struck.total() < options.kills:
                scene = Scene(fleet, github, scenes)
                scenes += 1
                # Each run meets what the last one left, until one lives to the end.
                while moment := run_killed_at(chance.randrange(STEPS), bot, api, github):
                    struck[moment] += 1
                    fleet.outlast_leases()
                scene.check()
                writes = len(github.writes)
                assert BotProcess(bot).go().wait() == 0
                assert len(github.writes) == writes

    seconds = time.monotonic() - started
    print(f"{struck.total()} kills in {scenes} scenes, all ending right, in {seconds:.0f} s")
    for moment, count in sorted(struck.items(), key=lambda item: item[0].split()[::-1]):
        print(f"{count:>6}  {moment}")


if __name__ == "__main__":
    main()
