"""Starting and stopping: the HTTP server, the worker's thread, and the one that LISTENs."""

import logging
import signal
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from starlette.applications import Starlette

from repacket.connect import open_worker
from repacket.errors import BadInput
from repacket.serve.connections import IdleTimeoutProtocol
from repacket.serve.inbox import Inbox
from repacket.serve.loop import Loop
from repacket.serve.monitor import Monitor, log, log_as_json
from repacket.serve.webhook import application
from repacket.settings import Environment, Settings
from repacket.worker import Worker
from repacket_packets.task_ids import task_id
from repacket_packets.text.redact import scanner_rules

_SHORTEST_GOOD_SECRET = 16
_RECONNECT_SECONDS = 3
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def serve(
    settings: Settings,
    environment: Environment,
    *,
    address: tuple[str, int],
    sweep_seconds: float,
    listen: bool,
    announce: Callable[[str], None],
) -> None:
    """Return after SIGTERM or SIGINT, once the step in hand is finished."""
    if not environment.repacket_webhook_secret:
        raise BadInput(
            "REPACKET_WEBHOOK_SECRET is not set, or is empty. Make one with `openssl rand -hex 32`"
            ", and have the webhook send it as `Authorization: Bearer SECRET`."
        )
    if listen and not (settings.database_url or settings.embedded):
        raise BadInput("--listen needs a Postgres connection: give --database-url.")
    secret = environment.repacket_webhook_secret.get_secret_value()
    scanner_rules()  # loaded now, as a log line must be redacted even with no file descriptor free

    with _bind(*address) as port, open_worker(settings, environment) as worker:
        log_as_json()
        if len(secret) < _SHORTEST_GOOD_SECRET:
            log("notice", logging.WARNING, message="The webhook secret is short enough to guess.")
        inbox = Inbox()
        monitor = Monitor(inbox, worker.tracker, _longest_step(settings))
        server = _server(application(secret, inbox, monitor, settings.table))
        worker.should_stop = lambda: server.should_exit
        stopped = threading.Event()

        def stop(*_: object) -> None:
            server.should_exit = True

        # uvicorn takes these while it runs, and raises them again when it has stopped.
        for number in _STOP_SIGNALS:
            signal.signal(number, stop)
        url = _url(port)
        log("start", url=url, sweep_seconds=sweep_seconds, listen=listen)
        announce(url)

        with ThreadPoolExecutor(2) as threads:
            jobs = [threads.submit(Loop(worker, inbox, monitor, sweep_seconds).run)]
            if listen:
                jobs.append(threads.submit(_relay, worker, inbox, monitor, stopped))
            for job in jobs:
                job.add_done_callback(stop)
            try:
                server.run([port])
            finally:
                stop()
                stopped.set()
                inbox.wake()
                for number in _STOP_SIGNALS:  # a second signal does not wait
                    signal.signal(number, signal.SIG_DFL)
        for job in jobs:
            job.result()
    log("stop")


def _longest_step(settings: Settings) -> float:
    """The seconds that one task's evidence and verdict, and one retried call, may take."""
    return 2 * settings.task_deadline + settings.retry.seconds + settings.retry.database_timeout


def _relay(worker: Worker, inbox: Inbox, monitor: Monitor, stopped: threading.Event) -> None:
    """Turn notifications into hints, through any number of lost connections."""
    from repacket.queue.listen import listening
    from repacket.queue.postgres import PostgresQueue

    assert isinstance(worker.queue, PostgresQueue)
    has_listened = False
    while not stopped.is_set():
        try:
            with listening(worker.queue.url, stopped.is_set) as payloads:
                has_listened = True
                monitor.worked("listen")
                log("listen")
                for payload in payloads:
                    if task := task_id(payload):
                        inbox.add([task])
        except Exception as error:
            if isinstance(error, BadInput) and not has_listened:
                raise
            monitor.failed("listen", error)
            stopped.wait(_RECONNECT_SECONDS)


def _server(routes: Starlette) -> uvicorn.Server:
    config = uvicorn.Config(
        routes,
        http=IdleTimeoutProtocol,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        raise BadInput(
            f"Cannot listen on {host}, port {port}: {error}. Change --host or --port."
        ) from None
    # Connections inherit this. Without it, each reply on a kept connection stalls for 40 ms.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def _url(bound: socket.socket) -> str:
    host, port = bound.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
