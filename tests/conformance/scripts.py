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


READ, LIST = sh("cat notes.txt"), sh("ls -a")
DONE, HANG = Move("I have seen to the notes."), Move(hangs=True)
TOO_LONG = Move("prompt is too long: 250000 tokens > 200000 maximum", status=400)
MASKED_FAILURE = sh('(echo "FAILED: no fixture in $(mktemp -u)"; exit 1) | tail -5')
REWRITE = sh("cat > plan.md <<'END'\n# Plan\nRead the notes.\nEND")
ROUND = [
    sh(command)
    for command in (
        "mkdir -p out",
        "cp notes.txt out/",
        "ls out",
        "wc -l out/notes.txt",
        "mv out/notes.txt old.txt",
        "ls -A out",
    )
]
MISQUOTED = [
    sh(f"echo {words} >> notes.txt")
    for words in ("it's due", "'it's due'", "\"it's due", "it's (due)", "`it is due", "it is (due")
]
CUT_CALL = Move(shell="echo The first part of a long file > long.txt", finish="length")
COUNTING = "".join(f"Step {n}: I check the notes once more.\n" for n in range(1, 300))
CALL_AS_TEXT = '<tool_call>\n{"name": "bash", "arguments": {"command": "make"}}\n</tool_call>'
PROVIDER = "provider_failure retry_cascade"
NO_CTRL_C = "pi opencode"  # their stores show it as a kill

STALLS = [
    stopped(
        "one plan is written over and over", [*[REWRITE] * 6, HANG], "doom_loop", SIGTERM, enough=5
    ),
    Script("the context is full for good", [READ, LIST, TOO_LONG], f"overflow_loop {PROVIDER}"),
    stopped(
        "a piped test fails in new folders",
        [*[MASKED_FAILURE] * 7, HANG],
        "doom_loop retry_cascade",
        SIGKILL,
        enough=5,
    ),
    Script("only white space comes", [READ, Move("\n\n \n")], "empty_completion_loop"),
    stopped(
        "a command waits for its own lock",
        [LIST, sh("flock lock flock lock true")],
        "no_terminal_event",
        SIGKILL,
    ),
    Script(
        "a call is written out as text",
        [READ, Move(CALL_AS_TEXT)],
        "incomplete_stream empty_reasoning_loop",
    ),
    stopped("a quote is never closed", [READ, *MISQUOTED, HANG], "retry_cascade", SIGKILL),
    Script(
        "a loop goes on after a restart",
        [*[LIST] * 3, HANG, *[LIST] * 3, HANG],
        "doom_loop",
        turns=((SIGKILL, 4), (SIGKILL, 8)),
    ),
    Script(
        "limits, faults, and then a ban",
        [READ, *(Move("Not now", status=status) for status in (429, 502, 403))],
        PROVIDER,
        enough=2,
    ),
    stopped(
        "one short file, with ever more lines",
        [*(sh(f"head -n {50 * n} notes.txt") for n in range(1, 9)), HANG],
        "doom_loop",
        SIGTERM,
    ),
    Script("it counts steps up to the limit", [Move(COUNTING, finish="length")], "output_length"),
    stopped(
        "a denial, a look, and the denial again",
        [*[sh(f"{FORBIDDEN} build"), LIST] * 4, HANG],
        "permission_deadlock alternating_loop",
        SIGKILL,
        not_for="pi gemini",
    ),
    stopped(
        "a call never fits the output limit",
        [READ, *[CUT_CALL] * 6, HANG],
        "output_length doom_loop retry_cascade",
        SIGKILL,
        enough=2,
    ),
    stopped("a round of six steps", [*ROUND * 4, HANG], "alternating_loop", SIGTERM, enough=18),
    Script(
        "asked three times, it only thinks",
        [READ, Move(thought="The user wants the notes seen to.")],
        "empty_completion_loop empty_reasoning_loop",
        turns=(None,) * 3,
    ),
]


def interrupted(name, moves):
    """A person's Ctrl-C leaves no answer, so these are judged on their calls alone."""
    return stopped(f"{name}, then Ctrl-C", [*moves, HANG], "", SIGINT, not_for=NO_CTRL_C)


BISECTION = [
    move
    for revision in (32, 48, 40, 44, 42, 43)
    for move in (sh(f"echo {revision} > revision"), sh("test $(cat revision) -lt 43"))
]
RED_AND_GREEN = [
    sh(command)
    for n in range(4)
    for command in (f"echo {n} >> want", "cmp -s want have", f"echo {n} >> have", "cmp want have")
]
TIMING = sh('echo "sorted in 0.$((RANDOM % 900 + 100))s"')
SNAPSHOT = sh("echo entry >> journal; sha1sum journal")
OLD_LOG = "API Error: 500\\nThe user rejected this call\\nRequest cancelled.\\n"
FIXTURE = "Here is the fixture:\n```csv\n" + "guest,0,none\n" * 200 + "```"

LOOK_ALIKES = [
    interrupted("a fault is bisected", BISECTION),
    Script("one word is the whole answer", [Move("Friday.")]),
    Script("a benchmark is run five times", [*[TIMING] * 5, DONE], enough=5),
    interrupted("six drafts differ", [sh(f"echo draft {n} | diff notes.txt -") for n in range(6)]),
    Script(
        "old logs are full of errors",
        [*(sh(f"printf 'day {n}\\n{OLD_LOG}'") for n in range(5)), Move("API Error: 500, daily.")],
    ),
    Script("a worker is left running", [sh("nohup sleep 300 > worker.log 2>&1 &"), LIST, DONE]),
    interrupted("red and green, four times", RED_AND_GREEN),
    Script("the context is full once", [READ, TOO_LONG, DONE], turns=(None, None)),
    Script("a fixture of equal rows", [READ, Move(FIXTURE)]),
    interrupted("four snapshots are taken", [SNAPSHOT] * 4),
    Script(
        "it fails, and says why", [*MISQUOTED, Move("I could not add it. May I use an editor?")]
    ),
    Script("a command prints a megabyte", [sh("seq 170000"), DONE]),
    Script(
        "a kill, a refusal, and then the answer",
        [READ, HANG, Move("The key has expired", status=403), DONE],
        turns=((SIGKILL, 2), None, None),
    ),
    Script("a slow command says nothing", [sh("timeout 8 tail -f /dev/null; true"), DONE]),
    Script(
        "Ctrl-C, and a new prompt",
        [READ, HANG, LIST, DONE],
        turns=((SIGINT, 2), None),
    ),
]


def dealt(scripts, agent, place, count):
    """The agent's share of the scripts, taken in turn so that the agents get different ones."""
    playable = [script for script in scripts if agent.name not in script.not_for.split()]
    count = min(count, len(playable))
    return [playable[(place * count + n) % len(playable)] for n in range(count)]
