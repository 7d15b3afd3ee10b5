"""The command line. Each command is a module here, imported only when it is needed."""

import importlib
import os
import sys
from contextlib import suppress
from typing import Any

import click

from repacket.cli.output import redact_logs, warn
from repacket.errors import RepacketError, exhausted
from repacket.report.text import quote

COMMANDS = (
    *("demo", "run", "issue", "serve"),
    *("questions", "answer"),
    *("check", "read", "stall"),
    *("enqueue", "tasks", "undo", "report"),
    *("init", "doctor"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"repacket.cli.{cmd_name}").command
        return command

    def main(self, *args: Any, **options: Any) -> Any:
        """Exit with 2 when the machine fails us, as 1 would mean that a defect was found."""
        try:
            return super().main(*args, **options)
        except Exception as error:
            if not (cause := exhausted(error) or (isinstance(error, OSError) and str(error))):
                raise
        # Outside the handler, whose traceback holds on to whatever filled the memory.
        with suppress(OSError):
            warn(cause)
        _discard_unwritable_output()
        sys.exit(2)

    def invoke(self, ctx: click.Context) -> Any:
        redact_logs()
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            error.message = quote(error.message, "terminal")  # type: ignore[misc]
            raise
        except RepacketError as error:
            warn(str(error))
            ctx.exit(error.exit_code)


def _discard_unwritable_output() -> None:
    """Python flushes both streams as it exits, and would turn a failure there into code 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="repacket")
def main() -> None:
    """Repair the task packets that coding agents would block, and attach the evidence.

    \b
    Examples:
      repacket demo                  watch one repair, with no account
      repacket check packet.json     judge a packet offline
      repacket run --dry-run         see what a run would do to your queue
      repacket issue acme/app#1903   review one issue by hand
    """
