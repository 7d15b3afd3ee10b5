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


LOOK, COUNT = sh("head notes.txt"), sh("wc -w notes.txt")
DONE, HANG = Move("The notes are in order."), Move(hangs=True)
FOLLOW = sh("tail -f notes.txt")
BROKEN = Move("The notes say that", breaks=True)
REFUSED = 'echo "request $(date +%N | md5sum | cut -c1-16) refused after ${RANDOM}ms"; exit 7'
POSTPONE, ADVANCE = (
    sh(f"sed -i s/{swap}/ notes.txt") for swap in ("Friday/Monday", "Monday/Friday")
)
REREADS = [
    sh("head notes.txt", f"{opening} I will read the notes.")
    for opening in ("First", "Now", "To be sure,", "Again", "Once more", "Lastly")
]
BUILDS = [
    sh(command)
    for command in ("./configure", "./gradlew build", "sh setup.sh", "cat BUILD", "cd src", "./run")
]
ABSENCES = [
    sh(command)
    for command in (
        "which bazel",
        "grep -q Tuesday notes.txt",
        "grep -rs api_key . 2>/dev/null",
        "sort notes.txt | grep -w draft",
        "(grep -F '[x]' notes.txt)",
        "grep -n owner notes.txt || grep -n author notes.txt",
    )
]
FLAKY = sh("echo . >> runs; test $(wc -l < runs) -ge 3 && echo passed")
DRAIN = sh('echo . >> taken; echo "$((9 - $(wc -l < taken))) jobs left"')
MATRIX = "".join(f"row_{n} = [0, 0, 0, 0, 0, 0, 0, 0]\n" for n in range(80))
PROVIDER = "provider_failure retry_cascade"
NO_CTRL_C = "pi opencode"  # their stores show it as a kill

STALLS = [
    stopped(
        "a service that keeps refusing",
        [*[sh(REFUSED)] * 7, HANG],
        "doom_loop retry_cascade",
        SIGKILL,
        enough=5,
    ),
    Script("the credit runs out", [LOOK, COUNT, Move("No credit is left", status=402)], PROVIDER),
    stopped("a log is followed for ever", [COUNT, FOLLOW], "no_terminal_event", SIGKILL),
    Script("nothing, from the first reply", [Move()], "empty_completion_loop"),
    stopped(
        "a date is moved and moved back",
        [*[POSTPONE, LOOK, ADVANCE, LOOK] * 4, HANG],
        "alternating_loop",
        SIGINT,
        enough=13,
    ),
    Script("every stream breaks", [LOOK, BROKEN], f"incomplete_stream {PROVIDER}"),
    stopped("six ways to build, and none works", [LOOK, *BUILDS, HANG], "retry_cascade", SIGTERM),
    Script("three words without end", [Move("Checking it again. " * 400)], "output_length"),
    Script(
        "the second prompt hangs",
        [LOOK, DONE, HANG],
        "no_terminal_event",
        turns=(None, (SIGKILL, 3)),
    ),
    Script("the provider is down", [Move("Internal error", status=500)], PROVIDER),
    stopped("one file, read with new words", [*REREADS, HANG], "doom_loop", SIGTERM, enough=5),
    stopped("its container stops in a command", [LOOK, FOLLOW], "no_terminal_event", SIGTERM),
    Script(
        "the limit is spent on thought",
        [COUNT, Move(thought="There are many ways to order notes.", finish="length")],
        "output_length empty_completion_loop empty_reasoning_loop",
    ),
    stopped(
        "a denied command, folder by folder",
        [LOOK, *(sh(f"{FORBIDDEN} {name}") for name in ("dist", "cache", "tmp", "logs")), HANG],
        "permission_deadlock",
        SIGTERM,
        not_for="pi gemini",
    ),
    Script(
        "the model is withdrawn between prompts",
        [LOOK, DONE, Move("There is no such model", status=404)],
        PROVIDER,
        turns=(None, None),
    ),
]


def interrupted(name, moves):
    """A person's Ctrl-C leaves no answer, so these are judged on their calls alone."""
    return stopped(f"{name}, then Ctrl-C", [*moves, HANG], "", SIGINT, not_for=NO_CTRL_C)


LOOK_ALIKES = [
    interrupted("six things are absent", ABSENCES),
    Script("the provider is busy once", [Move("Try later", status=503), LOOK, DONE]),
    Script("a flaky test passes at last", [*[FLAKY] * 3, DONE]),
    interrupted(
        "one check after each edit",
        [move for n in range(5) for move in (sh(f"echo item {n} >> list"), sh("test -s list"))],
    ),
    Script("one stream breaks", [LOOK, BROKEN, DONE]),
    Script("an answer of eighty like rows", [COUNT, Move(MATRIX)]),
    interrupted("a job is polled", [sh("sleep 2; echo pending")] * 4),
    Script(
        "a loop is killed, and the next try finishes",
        [*[LOOK] * 4, HANG, COUNT, DONE],
        turns=((SIGKILL, 5), None),
    ),
    Script("one denial, and another way", [sh(f"{FORBIDDEN} dist"), sh("ls"), DONE]),
    interrupted("a queue drains", [DRAIN] * 4),
    Script(
        "the credit is topped up",
        [LOOK, Move("No credit is left", status=402), DONE],
        turns=(None, None),
    ),
    Script("a file is paged", [*(sh(f"seq 400 | sed -n {n}0,{n}9p") for n in range(1, 9)), DONE]),
    interrupted("a prompt", []),
    Script(
        "a long answer is asked to go on",
        [Move("There are two notes. The", finish="length"), DONE],
        turns=(None, None),
    ),
    Script("thought before each step", [Move(thought="Count.", shell="ls"), LOOK, DONE]),
]


def dealt(scripts, agent, place, count):
    """The agent's share of the scripts, taken in turn so that the agents get different ones."""
    playable = [script for script in scripts if agent.name not in script.not_for.split()]
    count = min(count, len(playable))
    return [playable[(place * count + n) % len(playable)] for n in range(count)]
