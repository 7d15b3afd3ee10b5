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


def sh(command, text=""):
    return Move(text, shell=command)


def stopped(name, moves, patterns, signal, **options):
    return Script(name, moves, patterns, ((signal, len(moves)),), **options)


READ, DONE, HANG = sh("cat notes.txt"), Move("That is done."), Move(hangs=True)
BLOCK = sh("mkfifo gate; cat gate")
TIMED_FAILURE = 'echo "[$(date -u +%FT%TZ)] FAIL test_login (0.$((RANDOM % 90 + 10))s)"; exit 1'
TICK = 'echo . >> ticks; echo "uploaded $(wc -l < ticks) of 7"'
SEARCHES = [
    sh(command)
    for command in (
        "grep -rl legacy_auth .",
        "grep -rniE 'todo|fixme' --include='*.txt' .",
        "cat notes.txt | grep password",
        "find . -name '*.txt' | xargs grep -l deprecated",
        "grep -c eval notes.txt",
        "ls | grep -i backup",
        "LC_ALL=C grep -rn xyzzy .",
    )
]
MISTAKES = [
    sh(command, "Let me try another way.")
    for command in (
        "ls --newest",
        "sort --by-date",
        "wc --pages",
        "cp notes.txt",
        "mkdir",
        "mv a b",
    )
]
PARAGRAPH = "The fault must be in the parser. But the parser is right, so I will look once more.\n"
TABLE = "".join(f"| case {n} | passed | 0 warnings |\n" for n in range(120))

STALLS = [
    stopped(
        "one failing test, with times",
        [*[sh(TIMED_FAILURE)] * 6, HANG],
        "doom_loop retry_cascade",
        SIGKILL,
    ),
    Script(
        "the key is revoked",
        [READ, Move("This key is no longer valid", status=401)],
        "provider_failure retry_cascade",
    ),
    stopped("the first request hangs", [HANG], "no_terminal_event", SIGKILL),
    stopped(
        "a new ticket each time",
        [*[sh('echo "queued as $(cat /proc/sys/kernel/random/uuid)"')] * 6, HANG],
        "doom_loop",
        SIGINT,
    ),
    Script(
        "thought, and then nothing",
        [READ, Move(thought="I should sum this up.")],
        "empty_completion_loop empty_reasoning_loop",
    ),
    stopped("a command waits on a pipe", [READ, BLOCK], "no_terminal_event", SIGKILL),
    stopped(
        "change, test, undo",
        [*[sh("echo 2 > mode"), sh("test $(cat mode) = 3"), sh("echo 1 > mode")] * 4, HANG],
        "alternating_loop",
        SIGKILL,
    ),
    Script(
        "the request is too large",
        [Move("The request is larger than this model takes", status=400)],
        "provider_failure",
    ),
    Script("a runaway paragraph", [READ, Move(PARAGRAPH * 60)], "output_length"),
    stopped("wrong flags", [*MISTAKES, HANG], "retry_cascade", SIGKILL),
    Script(
        "a call that is announced and not made",
        [READ, Move("Now I will run the tests.", finish="call")],
        "incomplete_stream empty_reasoning_loop",
        not_for="codex gemini",
    ),
    stopped("a supervisor's timeout", [READ, HANG], "no_terminal_event", SIGTERM),
    stopped(
        "a tool that does not exist",
        [*(Move(tool=("deploy", {"target": f"host{n}"})) for n in range(6)), HANG],
        "retry_cascade",
        SIGKILL,
    ),
    Script(
        "the answer never fits",
        [READ, Move("The steps are these. First,", finish="length")],
        "output_length",
    ),
    stopped(
        "a forbidden command, reworded",
        [*(sh(f"{FORBIDDEN} {path}") for path in ("out", "./out", "-p out", "out/")), HANG],
        "permission_deadlock",
        SIGKILL,
        not_for="pi gemini",
    ),
]

LOOK_ALIKES = [
    Script("an upload that advances", [*[sh(TICK)] * 4, READ, *[sh(TICK)] * 3, DONE]),
    stopped(
        "Ctrl-C after searches that find nothing",
        [*SEARCHES, HANG],
        "",
        SIGINT,
        not_for="pi opencode",
    ),
    Script("two rate limits", [READ, *[Move("Slow down", status=429)] * 2, DONE]),
    Script(
        "a server that comes up",
        [*[sh("sleep 1; test -e up")] * 4, sh("touch up"), sh("sleep 1; test -e up"), DONE],
    ),
    Script("killed, resumed and finished", [BLOCK, READ, DONE], turns=((SIGKILL, 1), None)),
    Script("many mistakes, and then the way", [*MISTAKES, READ, DONE]),
    Script("an empty reply, and asked again", [READ, Move(), DONE], turns=(None, None)),
    Script("a long table", [READ, Move(TABLE)]),
    stopped("Ctrl-C in a command", [READ, BLOCK], "", SIGINT, not_for="pi opencode"),
    Script(
        "lint, one warning at a time",
        [
            *(
                m
                for n in (4, 3, 2, 1, 0)
                for m in (sh(f"echo {n} > left"), sh("cat left; exit $(cat left)"))
            ),
            DONE,
        ],
    ),
    Script("the same question four times", [READ, DONE] * 4, turns=(None,) * 4),
]


def dealt(scripts, agent, place, count):
    """The agent's share of the scripts, taken in turn so that the agents get different ones."""
    playable = [script for script in scripts if agent.name not in script.not_for.split()]
    count = min(count, len(playable))
    return [playable[(place * count + n) % len(playable)] for n in range(count)]
