"""`repacket stall`: name the stalls in agents' session stores."""

from datetime import UTC, datetime

import click

from repacket.cli.output import json_option, print_json, progress, warn
from repacket.errors import BadInput


def _time(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime:
    if text is None:
        return datetime.now(UTC)
    try:
        time = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a time such as 2026-11-14T09:30:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


@click.command()
@click.argument("stores", metavar="STORE...", nargs=-1, required=True)
@click.option("--session", "sessions", metavar="ID", multiple=True, help="Only this session.")
@click.option(
    "--now",
    metavar="TIME",
    callback=_time,
    help="Measure silences up to this ISO 8601 time (UTC unless it says otherwise).",
)
@json_option
def command(
    stores: tuple[str, ...], sessions: tuple[str, ...], now: datetime, as_json: bool
) -> None:
    """Say which agent sessions stalled, how, since when and at what cost.

    A STORE is a file or folder of opencode, Claude Code, Codex CLI, Pi or T3 Code, the URL of an
    opencode server, or saved --json output. Stores are only read, and only ids, counts, times and
    names are printed. Exits with 1 if a session is stalled, and 2 if something could not be read.

    \b
    Examples:
      repacket stall ~/.local/share/opencode/opencode.db
      repacket stall ~/.claude/projects ~/.codex/sessions
      repacket stall export.json --session ses_3b91c07d2ffe --json
    """
    from repacket.evidence.sessions.examine import examine
    from repacket.evidence.sessions.figures import Figures
    from repacket.evidence.sessions.names import safe_id
    from repacket.report.stall_terminal import figure_lines, session_lines
    from repacket.settings import load_settings

    thresholds = load_settings().thresholds
    figures, stalled, failed = Figures(), False, False
    with progress("Reading sessions") as update:
        for store in stores:
            try:
                for report in examine(store, sessions=sessions, now=now, thresholds=thresholds):
                    figures.add(report)
                    stalled |= report.stalled
                    update(figures.total.sessions, None)
                    if as_json:
                        print_json(report.model_dump(mode="json"))
                        if damaged := report.damaged_records:
                            warn(f"{report.session}: {damaged} of its records could not be read")
                    else:
                        click.echo("\n".join(session_lines(report)))
            except BadInput as error:
                warn(str(error))
                failed = True
    if figures.total.sessions and not as_json:
        click.echo("\n".join(figure_lines(figures)))
    if absent := [id for id in sessions if safe_id(id) not in figures.counted]:
        warn(f"no session {', '.join(absent)} in what was read; check the id and the store")
    click.get_current_context().exit(2 if failed or absent else int(stalled))
