"""`repacket check`: judge packets offline."""

from collections.abc import Iterator, Sequence
from itertools import islice
from os.path import isfile
from typing import TYPE_CHECKING

import click

from repacket.cli.output import json_option, print_json, warn

if TYPE_CHECKING:
    from repacket.packet_files import PacketEntry

_READ_AHEAD = 64  # packets


@click.command("check")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@json_option
def command(files: tuple[str, ...], as_json: bool) -> None:
    """Judge packets offline, with no queue and no GitHub.

    A FILE holds a packet as JSON, an array of them, or one a line; - is stdin. Task rows and
    lines with only `acceptance` are read too. Exits 0 if all are sound, 1 if one has a defect,
    and 2 if one cannot be read.

    \b
    Examples:
      repacket check packet.json
      repacket check --json packets.jsonl | jq .repaired
      repacket tasks --json | repacket check -
    """
    from collections import Counter

    from repacket.report.verdict import verdict_lines
    from repacket.settings import load_settings
    from repacket_packets.offline import check_packet, task_row

    settings = load_settings()
    counts = Counter({"sound": 0, "with defects": 0})
    for entry in _entries(files):
        if entry.packet is None:
            warn(f"{entry.where}: {entry.error}")
            counts["unreadable"] += 1
            continue
        plan = check_packet(entry.packet, settings.policy)
        counts["with defects" if plan.defects else "sound"] += 1
        if as_json:
            print_json(
                {
                    "where": entry.where,
                    "scope": plan.scope,
                    "defects": [dict(defect) for defect in plan.defects],
                    "action": plan.action,
                    "reason": plan.reason,
                    "question": plan.question and dict(plan.question),
                    "repaired": plan.repaired,
                },
                whole=("where", "repaired"),
            )
        else:
            heading = f"{entry.where} (scope: {plan.scope})"
            # A task's row has columns that are no part of its packet.
            row = task_row(entry.packet, settings.policy)
            click.echo(
                "\n".join(verdict_lines(heading, plan, row.packet() if row else entry.packet))
            )
    if counts.total() > 1 and not as_json:
        click.echo(", ".join(f"{count} {name}" for name, count in counts.items()))
    raise click.exceptions.Exit(2 if counts["unreadable"] else min(counts["with defects"], 1))


def _entries(files: Sequence[str]) -> Iterator["PacketEntry"]:
    """A file is read in batches, which is faster. A pipe gets each answer before its next line."""
    from repacket.packet_files import read_packets
    from repacket_packets.offline import read_criteria_ahead

    for file in files:
        entries = read_packets([file])
        size = _READ_AHEAD if isfile(file) else 1  # noqa: PTH113 (a bad name must not raise here)
        while batch := list(islice(entries, size)):
            read_criteria_ahead(entry.packet for entry in batch if entry.packet)
            yield from batch
