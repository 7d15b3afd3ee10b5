import math
from typing import Any

import click

from repacket.cli.options import worker_options


@click.command("serve")
@click.option(
    "--host",
    default="127.0.0.1",
    envvar="REPACKET_HOST",
    metavar="ADDRESS",
    help="Where to listen [127.0.0.1].",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    envvar="REPACKET_PORT",
    metavar="N",
    help="0 takes a free one, and prints it [8080].",
)
@click.option(
    "--sweep",
    type=click.FloatRange(0.1, 86_400),
    default=300,
    envvar="REPACKET_SWEEP",
    metavar="SECONDS",
    help="Between two looks at the whole queue [300].",
)
@click.option(
    "--listen",
    is_flag=True,
    envvar="REPACKET_LISTEN",
    help="Also wake on NOTIFY; see `repacket init --notify`.",
)
@worker_options
def command(host: str, port: int, sweep: float, listen: bool, **flags: Any) -> None:
    """Review tasks as webhooks name them or their issues.

    Takes Supabase database webhooks at POST /webhook, with the header
    `Authorization: Bearer $REPACKET_WEBHOOK_SECRET`, and GitHub's issue events, signed with the
    same secret. Also answers GET /healthz and GET /metrics.
    --max-repairs counts from one sweep to the next.

    \b
    Examples:
      export REPACKET_WEBHOOK_SECRET=$(openssl rand -hex 32)
      repacket serve --port 8080
      repacket serve --listen --database-url postgresql://localhost/fleet
    """
    from repacket.serve.service import serve
    from repacket.settings import load_environment, load_settings

    if math.isnan(sweep):  # no range holds it back
        raise click.BadParameter("nan is not a number of seconds.", param_hint="--sweep")
    serve(
        load_settings(**flags),
        load_environment(),
        address=(host, port),
        sweep_seconds=sweep,
        listen=listen,
        announce=lambda url: click.echo(f"Listening on {url}"),
    )
