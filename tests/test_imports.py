"""A light use loads no heavy library. Each case runs in a new interpreter."""

import json
import subprocess
import sys

from tests.support.packets import mistyped

NETWORK_AND_DATABASE = {"githubkit", "httpx", "psycopg", "requests", "starlette", "supabase"}
EVIDENCE = {"ast_grep_py", "bm25s", "sqlite3", "watchfiles", "repacket.evidence.code"}
READER = {"numpy", "onnxruntime", "sentencepiece"}


def loaded_by(script, *arguments):
    """Return the names of all modules that are loaded when the script ends."""
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    done = subprocess.run(
        [sys.executable, "-c", f"{report}\n{script}", *arguments],
        input=json.dumps(mistyped()),
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return set(done.stderr.split())


def loaded_by_command(*arguments):
    return loaded_by("from repacket.cli import main; main()", *arguments)


def test_a_feeder_loads_the_rules_and_the_reader_and_nothing_of_the_bot():
    loaded = loaded_by(
        "import json; from repacket_packets import check_packet\n"
        "assert check_packet(json.load(sys.stdin)).defects"
    )

    of_the_bot = {"repacket", "click", "msgspec", "pydantic_settings", "rich", "tenacity"}
    assert not loaded & (of_the_bot | NETWORK_AND_DATABASE | EVIDENCE)
    assert not loaded & {"detect_secrets", "repacket_packets.stall_text"}


def test_a_check_of_shape_alone_loads_no_reader():
    loaded = loaded_by(
        "import json; from repacket_packets import Policy, fleet_errors\n"
        "assert not fleet_errors(json.load(sys.stdin), Policy())"
    )

    assert not loaded & (READER | {"markdown_it"})


def test_help_loads_no_library_but_click():
    loaded = loaded_by_command("--help")

    assert "repacket.cli.doctor" in loaded
    assert not loaded & ({"pydantic", "msgspec", "rich"} | NETWORK_AND_DATABASE | EVIDENCE | READER)


def test_check_loads_no_queue_no_github_and_no_worker():
    loaded = loaded_by_command("check", "-")

    assert "repacket_packets.decide" in loaded
    assert not loaded & (NETWORK_AND_DATABASE | EVIDENCE | {"rich", "tenacity"})
    assert not loaded & {"repacket.evidence", "repacket.queue", "repacket.worker"}
