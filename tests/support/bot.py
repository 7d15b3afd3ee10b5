"""The command line, as a user or a runner would call it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

from click.testing import CliRunner

from repacket.cli import main

QUICK_RETRIES = {"REPACKET_RETRY": '{"attempts": 3, "seconds": 2, "first_wait": 0.01}'}
NO_PACING = {"REPACKET_WRITE_LIMITS__MIN_INTERVAL": "0"}


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def actions(self):
        return {line["task"]: line["action"] for line in self.lines}


class Bot:
    def __init__(self, environment=None):
        self.environment = QUICK_RETRIES | NO_PACING | (environment or {})

    def __call__(self, *arguments, stdin=None, **environment):
        """Run in this process. An error that would show a traceback fails the test."""
        done = CliRunner().invoke(
            main,
            list(map(str, arguments)),
            input=stdin,
            env=self.environment | environment,
            catch_exceptions=False,
        )
        return Ran(done.exit_code, done.stdout, done.stderr)

    def run(self, *arguments, code=0, **environment):
        ran = self("run", "--json", *arguments, **environment)
        assert ran.code == code, ran.err
        return ran

    def start(self, *arguments, **environment):
        """Start a real process."""
        return subprocess.Popen(
            [sys.executable, "-m", "repacket", *map(str, arguments)],
            env=os.environ | self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
