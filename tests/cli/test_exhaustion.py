"""Exit code 1 means a finding, so a machine that runs out must give 2."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.packets import mistyped

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="needs /dev/full and Linux's limits"
)


def repacket(*arguments, **options):
    command = [sys.executable, "-m", "repacket", *map(str, arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("arguments", [("--help",), ("init", "--print"), ("check", "--json", "-")])
def test_a_full_disk(arguments):
    with Path("/dev/full").open("w") as full:
        done = repacket(*arguments, stdout=full, input=json.dumps(mistyped()))

    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "no room to write" in done.stderr


def test_no_memory(tmp_path):
    with (transcript := tmp_path / "session.jsonl").open("w") as file:
        file.write('{"type": "user", "sessionId": "s", "message": {"content": "')
        file.writelines("x" * 2**20 for _ in range(60))
        file.write('"}}\n')

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (120 * 2**20,) * 2)

    done = repacket("stall", transcript, preexec_fn=limit)

    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "memory" in done.stderr
