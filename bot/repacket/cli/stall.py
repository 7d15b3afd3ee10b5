"""`repacket stall`: name the stalls in agents' session stores."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from threading import Event
from typing import TYPE_CHECKING

import click

from repacket.cli.output import json_option, print_json, progress, warn
from repacket.errors import BadInput, RepacketError

if TYPE_CHECKING:
    from repacket.evidence.sessions.places import Folder
    from repacket.evidence.sessions.reports import SessionReport
    from repacket.evidence.sessions.thresholds import Thresholds
    from repacket.evidence.sessions.watch import Change, Watch

_Hook = Callable[[Mapping[str, object]], object]

_HOOK_SECONDS, _HOOKS_AT_ONCE = 60, 4
_REDRAW_SECONDS = 5


def _time(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime:
    if text is None:
        return datetime.now(UTC)
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a time such as 2026-11-14T09:30:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@click.command()
@click.argument("stores", metavar="[STORE]...", nargs=-1)
@click.option("--session", "sessions", metavar="ID", multiple=True, help="Only this session.")
@click.option(
    "--now",
    metavar="TIME",
    callback=_time,
    help="Measure silences up to this ISO 8601 time (UTC unless it says otherwise).",
)
@click.option("--watch", is_flag=True, help="Keep following, and tell each stall and recovery.")
@click.option(
    "--on-stall",
    metavar="COMMAND",
    help="Run this shell command for each stall, with its JSON line on stdin.",
)
@json_option
def command(
    stores: tuple[str, ...],
    sessions: tuple[str, ...],
    now: datetime,
    watch: bool,
    on_stall: str | None,
    as_json: bool,
) -> None:
    """Say which agent sessions stalled, how, since when and at what cost.

    A STORE is a coding agent's file or folder, the URL of an opencode server, or saved --json
    output. With none, each agent's usual place is searched. Stores are only read, and only ids,
    counts, times and names are printed. Exits with 1 if a session is stalled, and 2 if something
    could not be read.

    \b
    Examples:
      repacket stall
      repacket stall export.json --session ses_3b91c07d2ffe --json
      repacket stall --watch --on-stall ./stop-worker.sh
    """
    from repacket.evidence.sessions.places import usual_places
    from repacket.evidence.sessions.thresholds import Thresholds
    from repacket.settings import load_settings

    thresholds = Thresholds(**load_settings().thresholds)
    places: Sequence[str | Folder] = stores or usual_places()
    with _hook(on_stall) as hook:
        if watch:
            from repacket.evidence.sessions.watch import Watch

            watcher = Watch(places, sessions=sessions, now=now, thresholds=thresholds, warn=warn)
            _follow(watcher, now, hook, as_json=as_json)
            return
        code = _look(places, sessions, now, thresholds, hook, as_json=as_json)
    click.get_current_context().exit(code)


def _look(
    places: Sequence[str | Folder],
    sessions: Sequence[str],
    now: datetime,
    thresholds: Thresholds,
    hook: _Hook,
    *,
    as_json: bool,
) -> int:
    from repacket.evidence.sessions.examine import examine
    from repacket.evidence.sessions.figures import Figures
    from repacket.evidence.sessions.findings import safe_id
    from repacket.report.stall_terminal import figure_lines, session_lines, stalled_first

    figures, held, failed, stalled = Figures(), [], False, False
    roots = [str(place.root) for place in places if not isinstance(place, str)]
    with progress("Reading sessions") as update:
        for place in places:
            try:
                for report in examine(place, sessions=sessions, now=now, thresholds=thresholds):
                    figures.add(report)
                    update(len(figures.counted), None)
                    if report.stalled:
                        hook(_line("stalled", report))
                        stalled = True
                    if as_json and not roots:
                        _print_report(report)
                    else:
                        held.append(report)
            except RepacketError as error:
                warn(str(error))
                failed = True
    for report in stalled_first(held):
        if as_json:
            _print_report(report)
        elif sessions or len(held) == 1 or _is_notable(report):
            click.echo("\n".join(session_lines(report, now)))
    if held and not as_json:
        click.echo("\n".join(figure_lines(figures)))
    if absent := [id for id in sessions if safe_id(id) not in figures.counted]:
        warn(f"no session {', '.join(absent)} in what was read; check the id and the store")
    elif roots and not (held or failed):
        raise BadInput(f"No session was found in {', '.join(roots)}. Name a store.")
    return 2 if failed or absent else int(stalled)


def _is_notable(report: SessionReport) -> bool:
    return bool(report.findings or report.damaged_records or report.state == "working")


def _print_report(report: SessionReport) -> None:
    print_json(report.model_dump(mode="json"))
    if damaged := report.damaged_records:
        warn(f"{report.session}: {damaged} of its records could not be read")


def _line(event: str, report: SessionReport) -> dict[str, object]:
    return report.model_dump(mode="json") | {"event": event}


def _follow(watch: Watch, start: datetime, hook: _Hook, *, as_json: bool) -> None:
    from repacket.report.stall_terminal import heading

    stop, began = Event(), time.monotonic()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with _table(watch, shown=sys.stdout.isatty() and not as_json) as redraw:
        for changes in watch.changes(stop):
            now = start + timedelta(seconds=time.monotonic() - began)
            for change in changes:
                line = _line(change.event, change.report)
                if as_json:
                    print_json(line)
                else:
                    print(
                        f"{change.event}: {click.unstyle(heading(change.report, now))}", flush=True
                    )
                if change.event == "stalled":
                    hook(line)
            redraw(changes, now)


@contextmanager
def _table(watch: Watch, *, shown: bool) -> Iterator[Callable[[list[Change], datetime], None]]:
    if not shown:
        yield lambda changes, now: None
        return
    from rich.live import Live

    from repacket.report.stall_terminal import live_table

    due = 0.0

    def redraw(changes: list[Change], now: datetime) -> None:
        nonlocal due
        if changes or time.monotonic() >= due:
            due = time.monotonic() + _REDRAW_SECONDS
            rows = max(1, live.console.height - 5)
            live.update(live_table(list(watch.reports.values()), now, rows), refresh=True)

    with Live(auto_refresh=False) as live:
        yield redraw


@contextmanager
def _hook(command: str | None) -> Iterator[_Hook]:
    """Runs the user's command beside the reading, so that a slow one delays no report."""

    def run(line: Mapping[str, object]) -> None:
        text, said = json.dumps(line) + "\n", f"the --on-stall command for {line['session']}"
        try:  # its output goes to stderr, since stdout holds ours
            done = subprocess.run(
                command or "", shell=True, input=text.encode(), stdout=2, timeout=_HOOK_SECONDS
            )
        except subprocess.TimeoutExpired:
            warn(f"{said} was stopped after {_HOOK_SECONDS} s")
        except OSError as error:
            warn(f"{said} could not be started: {error.strerror}")
        else:
            if done.returncode:
                warn(f"{said} exited with {done.returncode}")

    with ThreadPoolExecutor(_HOOKS_AT_ONCE) as pool:
        yield lambda line: command and pool.submit(run, line)
