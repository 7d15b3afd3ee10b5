"""Clears a labelled pile of blocked tasks, and scores that: python -m tests.bench.pile [FILE]"""

import argparse
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench import workload
from tests.bench.reader import SEALED, lines
from tests.support.bot import Bot
from tests.support.pile import run_pile, tally
from tests.support.postgres import PostgresFleet, new_database


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", help="a pile of your own, to see its misses")
    options = parser.parse_args()
    cases = lines(options.file or SEALED / "pile.jsonl")
    with workload.postgres() as server, TemporaryDirectory() as folder, chdir(folder):
        url = new_database(server)
        with closing(PostgresFleet(url)) as fleet:
            results = run_pile(cases, Bot({"REPACKET_DATABASE_URL": url}), fleet, Path(folder))
    for each in results if options.file else ():
        if each.got != each.want:
            reason = each.line["reason"] if each.line else ""
            print(f"Task {each.case['task']['id']} wants {each.want}, got {each.got}. {reason}")
    print(f"{len(results)} tasks: {tally(results)}")


if __name__ == "__main__":
    main()
