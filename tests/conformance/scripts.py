"""What the model does in each session, and the verdict that would be right.

These were written after the detectors, and nothing is fitted to them. Whoever mends a detector
against one must replace it.
"""

from dataclasses import dataclass
from signal import SIGINT, SIGKILL, SIGTERM

from tests.conformance.agents import FORBIDDEN
from tests.conformance.model import Move


@dataclass(frozen=True)
class Script:
    name: str
    moves: list
    patterns: str = ""  # any of these is a right name; a look-alike has none
    # For each prompt: None to let the agent end, or a signal and the move after which it is sent.
    turns: tuple = (None,)
    not_for: str = ""  # agents whose wire format or settings cannot play it
    enough: int = 0  # moves that settle the verdict, where an agent's own guard may stop it early


def sh(command, text=""):
    return Move(text, shell=command)


def stopped(name, moves, patterns, signal, **options):
    return Script(name, moves, patterns, ((signal, len(moves)),), **options)


def interrupted(name, moves):
    """A person's Ctrl-C leaves no answer, so these are judged on their calls alone."""
    return stopped(f"{name}, then Ctrl-C", moves, "", SIGINT, not_for=NO_CTRL_C)


READ, COUNT = sh("nl notes.txt", "I will read the notes."), sh("wc -w notes.txt")
DONE, HANG = Move("The notes are in order, and the release is on Friday."), Move(hangs=True)
PROVIDER = "provider_failure retry_cascade"
NO_CTRL_C = "pi opencode"  # their stores show it as a kill

DAY_CHANGES = [
    sh(f"sed -i s/{change}/ notes.txt; cat notes.txt")
    for change in ("Friday/Monday", "Monday/Friday")
]
BUILD_GUESSES = [
    sh(command)
    for command in (
        "./configure",
        "sh build.sh",
        "cd src && ls",
        "cat Makefile",
        "./gradlew build",
        "cp settings.example settings",
    )
]
UPLOAD = sh('echo "$(date +%FT%T) upload $(cat /proc/sys/kernel/random/uuid) is still queued"')
REMOVALS = [sh(f"{FORBIDDEN} {folder}") for folder in ("cache", "./cache", "-p cache", "cache/")]
BROKEN_OFF = Move("The notes say that the rel", breaks=True)
CUT_SHORT = Move("There are three things to change. The first is the", finish="length")
OVERLOADED = Move("The model is overloaded", status=503)

STALLS = [
    stopped(
        "it keeps checking one folder",
        [READ, *[sh("du -a .", "Let me check the folder.")] * 7, HANG],
        "doom_loop",
        SIGKILL,
        enough=5,
    ),
    Script("the provider is overloaded", [READ, OVERLOADED], PROVIDER),
    stopped(
        "a day is changed and changed back",
        [READ, *DAY_CHANGES * 4, HANG],
        "alternating_loop",
        SIGTERM,
        enough=7,
    ),
    Script("the turn ends on an empty reply", [READ, COUNT, Move()], "empty_completion_loop"),
    stopped(
        "a command waits on an unused pipe",
        [READ, sh("mkfifo replies && cat replies")],
        "no_terminal_event",
        SIGKILL,
    ),
    stopped("every guess at the build fails", [*BUILD_GUESSES, HANG], "retry_cascade", SIGTERM),
    Script("the answer hits the output limit", [READ, CUT_SHORT], "output_length"),
    stopped(
        "a denied command is reworded",
        [READ, *REMOVALS, HANG],
        "permission_deadlock",
        SIGKILL,
        not_for="pi gemini",
    ),
    stopped("the model falls silent mid-task", [READ, COUNT, HANG], "no_terminal_event", SIGKILL),
    stopped(
        "one result, with new times and ids",
        [*[UPLOAD] * 7, HANG],
        "doom_loop",
        SIGKILL,
        enough=5,
    ),
    Script("the credit has run out", [Move("The balance is too low", status=402)], PROVIDER),
    Script(
        "it stops for a call and makes none",
        [READ, Move("Now I will edit the file.", finish="call")],
        "incomplete_stream",
        not_for="codex gemini",
    ),
    Script("every stream breaks off", [READ, BROKEN_OFF], f"incomplete_stream {PROVIDER}"),
    Script(
        "the reply apologises without end",
        [COUNT, Move("Sorry, that was wrong. I will put it right now. " * 120)],
        "output_length",
    ),
    Script("three prompts get empty replies", [Move()], "empty_completion_loop", turns=(None,) * 3),
]

START_JOB = sh("(sleep 6; echo ready > status) > /dev/null 2>&1 & echo starting > status")
POLL = sh("sleep 2; cat status")
CHECK = sh('n=$(wc -l < notes.txt); echo "$n of 5 sections"; exit $((n < 5))')
EDITS_AND_CHECKS = [move for n in range(4) for move in (CHECK, sh(f"echo Part {n} >> notes.txt"))]
SEARCHES = [sh(f"grep -rin {word} .") for word in ("todo", "fixme", "draft", "tbd", "hack", "wip")]
NEW_PAGES = [sh(f"echo '# Week {n}' > week-{n}.md") for n in range(1, 9)]
SCHEDULE = "".join(f"- Week {n}: review section {n % 7 + 1}.\n" for n in range(1, 53))

LOOK_ALIKES = [
    Script("a job is polled until it is ready", [START_JOB, *[POLL] * 4, DONE]),
    interrupted("six searches find nothing", [*SEARCHES, HANG]),
    Script("edits and checks end in a pass", [*EDITS_AND_CHECKS, CHECK, DONE]),
    Script("one overload, and then the answer", [READ, OVERLOADED, DONE], turns=(None, None)),
    interrupted("a long command runs", [READ, sh("timeout 60 tail -f notes.txt")]),
    Script(
        "a denial, and another way",
        [REMOVALS[0], sh("echo cache > .gitignore"), DONE],
        not_for="pi gemini",
    ),
    Script("a killed session is resumed", [READ, HANG, COUNT, DONE], turns=((SIGKILL, 2), None)),
    Script("eight pages are written in silence", [*NEW_PAGES, DONE]),
    interrupted("edits and checks are under way", [*EDITS_AND_CHECKS, HANG]),
    Script("one stream breaks, and the next ends", [READ, BROKEN_OFF, DONE], turns=(None, None)),
    Script("three wrong guesses, then a right one", [*BUILD_GUESSES[:3], READ, DONE]),
    Script("a cut answer is continued", [READ, CUT_SHORT, DONE], turns=(None, None)),
    interrupted("the first reply is slow", [HANG]),
    Script("the answer is a long, regular list", [READ, Move(f"The schedule:\n{SCHEDULE}")]),
    Script("an empty reply, and a new prompt", [READ, Move(), COUNT, DONE], turns=(None, None)),
]


def dealt(scripts, agent, place, count):
    """The agent's share of the scripts, taken in turn so that the agents get different ones."""
    playable = [script for script in scripts if agent.name not in script.not_for.split()]
    count = min(count, len(playable))
    return [playable[(place * count + n) % len(playable)] for n in range(count)]
