"""Options that several commands share. Each has the name of the setting that it overrides."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _defects(names: tuple[str, ...]) -> tuple[str, ...]:
    from repacket_packets.plan import DefectKind

    kinds = tuple(name.strip().lower().replace("-", "_") for name in names)
    if unknown := [kind for kind in kinds if kind not in list(DefectKind)]:
        raise click.BadParameter(f"{unknown[0]} is none of {', '.join(sorted(DefectKind))}.")
    return kinds


def _set_brake(context: click.Context, given: object, **values: object) -> None:
    if given:
        context.params["brake"] = context.params.get("brake", {}) | values


queue_options = _together(
    click.option("--database-url", metavar="URL", help="Reach the queue by a Postgres URL."),
    click.option("--broker-url", metavar="URL", help="Reach the queue through its HTTP broker."),
    click.option("--embedded", is_flag=True, default=None, help="Use a local queue, to rehearse."),
)

issues_option = click.option(
    "--issues", type=_FOLDER, help="A folder of N.json files, in place of GitHub."
)

source_options = _together(
    issues_option,
    click.option("--checkout", type=_FOLDER, help="Read code here, not in a cached clone."),
    click.option("--store", "stores", metavar="PATH", multiple=True, help="A session store."),
)

worker_options = _together(
    queue_options,
    source_options,
    click.option("--queue", "queues", metavar="NAME", multiple=True, help="Only this queue."),
    click.option("--lease", type=float, metavar="SECONDS", help="How long a claim lasts [600]."),
    click.option("--max-repairs", type=int, metavar="N", help="Repairs in one run [100]."),
    click.option(
        "--release-stalled",
        is_flag=True,
        default=None,
        help="Put a task back in line if its worker's session has stalled.",
    ),
    click.option(
        "--allow",
        metavar="KIND",
        multiple=True,
        expose_value=False,
        callback=lambda context, _, kinds: _set_brake(context, kinds, allow=_defects(kinds)),
        help="Let the rule for this defect past the brake.",
    ),
    click.option(
        "--no-brake",
        is_flag=True,
        expose_value=False,
        callback=lambda context, _, given: _set_brake(context, given, enabled=False),
        help="Let any rule change a large share of the queue.",
    ),
)


def as_task_id(given: str) -> object:
    from repacket_packets.task_ids import task_id

    if (found := task_id(given)) is None:
        raise ValueError(f"{given!r} is no task's id, which is a positive number or a uuid.")
    return found


task_ids = click.argument("tasks", metavar="[TASK]...", nargs=-1, type=as_task_id)


def defect_option(text: str) -> Callable[[F], F]:
    return click.option(
        "--defect",
        "kinds",
        metavar="KIND",
        multiple=True,
        callback=lambda context, option, kinds: _defects(kinds),
        help=text,
    )


dry_run_option = click.option("--dry-run", is_flag=True, help="Show the plan; write nothing.")
