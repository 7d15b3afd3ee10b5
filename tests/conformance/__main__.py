"""Runs real agents against a scripted model, and scores `repacket stall` on what they stored.

    python -m tests.conformance [--agent NAME]... [--each 8] [--keep FOLDER]

It needs Linux, npm, `unshare` and `ip`. The agents are installed from npm first. They then run in
namespaces of their own, with no network but loopback and a new home folder for each session.
"""

import argparse
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.conformance.agents import AGENTS, NODE, save
from tests.conformance.model import ScriptedModel
from tests.conformance.scripts import LOOK_ALIKES, STALLS, dealt

START_SECONDS = 120  # for an agent to reach the script's last move
END_SECONDS = 30  # for it to end after that, before it is killed as one that never would
SETTLE_SECONDS = 3  # for a move to be stored, before the script's signal is sent


def install(folder, agents):
    if not (folder / "package.json").exists():
        save(folder / "package.json", {"private": True})
    options = ["--save-exact", "--no-audit", "--no-fund", "--loglevel=error"]
    packages = [NODE, *(agent.package for agent in agents)]
    subprocess.run(["npm", "install", *options, *packages], cwd=folder, check=True)


def wait(process, seconds, done=lambda: False):
    deadline = time.monotonic() + seconds
    while process.poll() is None and not done() and time.monotonic() < deadline:
        time.sleep(0.1)


def take_turn(process, model, stop):
    sent, after = stop or (None, len(model.moves))
    wait(process, START_SECONDS, lambda: model.made >= after)
    with suppress(ProcessLookupError):
        if sent:
            wait(process, SETTLE_SECONDS)
            os.killpg(process.pid, sent)
        wait(process, END_SECONDS)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def play(agent, script, home, programs):
    """Whether the agent got far enough into the script for its verdict to hold."""
    project = home / "project"
    save(project / "notes.txt", "Ship on Friday.\n")
    environment = dict.fromkeys(("HOME", "TMPDIR", "XDG_RUNTIME_DIR"), str(home))
    environment |= {"PATH": f"{programs}:/usr/bin:/bin", "SHELL": "/bin/bash", "PWD": str(project)}
    with ScriptedModel(script.moves, agent.shell_call) as model, (home / "log").open("w") as log:
        environment |= agent.configure(home, model.url)
        for number, stop in enumerate(script.turns):
            process = subprocess.Popen(
                [*(agent.resume if number else agent.start).split(), "Please see to the notes."],
                cwd=project,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            take_turn(process, model, stop)
        return model.made >= (script.enough or len(script.moves))


def score(script, home):
    """How `repacket stall`, with no store named, does half a day later; and what it said."""
    later = datetime.now(UTC) + timedelta(hours=12)
    command = [sys.executable, "-m", "repacket", "stall", "--json", "--now", later.isoformat()]
    environment = dict.fromkeys(("HOME", "TMPDIR"), str(home))
    printed = subprocess.run(command, env=environment, capture_output=True, text=True)
    reports = [json.loads(line) for line in printed.stdout.splitlines()]
    named = [pattern for report in reports for pattern in report["patterns"]]
    said = ", ".join(named or [report["state"] for report in reports]) or "no session"
    if not script.patterns:
        return "false alarm" if named else "quiet" if reports else "unread", said
    right = set(named) & set(script.patterns.split())
    unnamed = "unknown" if said == "unknown" else "missed"
    return "named" if right else "wrong name" if named else unnamed, said


def run(folder, agents, each):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("The agents may run only where loopback is the one network.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    homes = Path(tempfile.mkdtemp(prefix="sessions-", dir=folder))
    totals = {agent.name: Counter() for agent in agents}
    for agent in agents:
        place = AGENTS.index(agent)
        for script in (*dealt(STALLS, agent, place, each), *dealt(LOOK_ALIKES, agent, place, each)):
            home = homes / agent.name / re.sub(r"\W+", "-", script.name)
            played = play(agent, script, home, folder / "node_modules" / ".bin")
            result, said = score(script, home)
            result = result if played else "not played"
            totals[agent.name][result] += 1
            print(f"{agent.name:9} {script.name:42} {result:12} {said}", flush=True)
    print()
    for name, count in (*totals.items(), ("all", sum(totals.values(), Counter()))):
        stalls = count["named"] + count["wrong name"] + count["unknown"] + count["missed"]
        look_alikes = count["quiet"] + count["false alarm"] + count["unread"]
        print(
            f"{name:9} {count['named']} of {stalls} stalls named, {count['wrong name']} wrongly, "
            f"{count['unknown']} unknown; "
            f"{count['false alarm']} false alarms in {look_alikes} look-alikes; "
            f"{count['not played']} not played to their end"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", action="append", choices=[agent.name for agent in AGENTS])
    parser.add_argument("--each", type=int, default=8, help="stalls, and look-alikes, an agent")
    parser.add_argument("--keep", type=Path, help="keep the agents and their sessions here")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    agents = [agent for agent in AGENTS if agent.name in (options.agent or [agent.name])]
    if options.inside:
        run(options.inside, agents, options.each)
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        install(folder, agents)
        # Every process that an agent leaves behind ends with the namespace.
        isolate = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
        isolate += ["--map-root-user"] * (os.geteuid() != 0)
        inside = [sys.executable, "-m", "tests.conformance", *sys.argv[1:], "--inside", folder]
        sys.exit(subprocess.run([*isolate, *inside]).returncode)


if __name__ == "__main__":
    main()
