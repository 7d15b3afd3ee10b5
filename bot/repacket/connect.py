"""From settings to a queue, a tracker and a worker. Only the transport in use is imported."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from repacket.errors import BadInput
from repacket.queue.base import TaskQueue
from repacket.repos import api_url, github_token, own_repo, server_url
from repacket.settings import Environment, Settings
from repacket.tracker.base import Tracker
from repacket_packets.labels import managed_labels
from repacket_packets.reader.base import Reader
from repacket_packets.reader.offline import offline_reader

if TYPE_CHECKING:
    from repacket.endpoint.client import Endpoint
    from repacket.worker import Worker


def open_queue(settings: Settings, environment: Environment) -> TaskQueue:
    if sum(map(bool, (settings.embedded, settings.database_url, settings.broker_url))) > 1:
        raise BadInput("Choose one queue: --embedded, --database-url or --broker-url.")
    if settings.table and (settings.embedded or settings.broker_url):
        raise BadInput("[table] maps a table in Postgres or Supabase, and in no other queue.")
    if settings.embedded:
        from repacket.queue.embedded import EmbeddedQueue

        return EmbeddedQueue(settings.home / "queue", settings.retry)
    if settings.database_url:
        from repacket.queue.postgres import PostgresQueue

        url = settings.database_url.get_secret_value()
        return PostgresQueue(url, settings.retry, settings.enqueue_function, settings.table)
    if settings.broker_url:
        from repacket.queue.broker import BrokerQueue

        if not environment.repacket_broker_token:
            raise BadInput("A broker URL is set, and REPACKET_BROKER_TOKEN is not.")
        token = environment.repacket_broker_token.get_secret_value()
        return BrokerQueue(settings.broker_url, token, settings.retry, settings.policy)
    if environment.supabase_url and environment.supabase_key:
        from repacket.queue.supabase import SupabaseQueue

        key = environment.supabase_key.get_secret_value()
        return SupabaseQueue(
            environment.supabase_url, key, settings.retry, settings.enqueue_function, settings.table
        )
    if environment.supabase_url or environment.supabase_key:
        missing = "SUPABASE_KEY" if environment.supabase_url else "SUPABASE_URL"
        raise BadInput(f"{missing} is not set, or is empty. Supabase takes both a URL and a key.")
    raise BadInput(
        "No queue is set. Set SUPABASE_URL and SUPABASE_KEY, or give --database-url, --broker-url, "
        "or --embedded for a local one to rehearse on."
    )


def open_tracker(settings: Settings, environment: Environment) -> Tracker:
    policy = settings.policy
    if settings.issues:
        from repacket.tracker.folder import FolderTracker

        return FolderTracker(
            settings.issues, lambda a, b: policy.canonical(a) == policy.canonical(b), policy.trusts
        )
    if not (token := github_token(environment)):
        raise BadInput(
            "There is no way to the issues. Set GITHUB_TOKEN, log in with `gh auth login`, or "
            "give --issues DIR to rehearse on a folder."
        )
    from repacket.tracker.github import GitHubTracker

    return GitHubTracker(
        token,
        api_url(environment),
        settings.retry,
        labels=managed_labels(policy),
        trusts=policy.trusts,
        write_limits=settings.write_limits,
    )


def open_endpoint(settings: Settings, environment: Environment) -> "Endpoint | None":
    url, model = environment.repacket_reader_url, environment.repacket_reader_model
    if not (url or model):
        return None
    if not (url and model):
        missing = "REPACKET_READER_MODEL" if url else "REPACKET_READER_URL"
        raise BadInput(f"{missing} is not set. The endpoint reader takes both a URL and a model.")
    from repacket.endpoint.client import Endpoint

    key = environment.repacket_reader_key
    return Endpoint(
        *(url, model, key.get_secret_value() if key else None),
        timeout=settings.reader_timeout,
        most=settings.reader_max_requests,
        store=settings.home / "readings.sqlite",
    )


def open_reader(settings: Settings, environment: Environment) -> Reader:
    from repacket.endpoint.reader import EndpointReader

    endpoint = open_endpoint(settings, environment)
    return EndpointReader(offline_reader(), endpoint) if endpoint else offline_reader()


def with_allowed_repos(
    settings: Settings, environment: Environment, named: str | None = None
) -> Settings:
    """Unless set, only the repository that we run in, or the one `named` by hand, is allowed."""
    if settings.policy.allowed_repos is not None or settings.issues:
        return settings
    # An Action's inputs are not its operator's word, so there a name allows nothing.
    repo = environment.github_repository or named or own_repo(environment, settings.checkout)
    if not repo:
        raise BadInput(
            "No repository is allowed yet. List yours in repacket.toml, under [policy], as "
            'allowed_repos = ["OWNER/REPO"], or run repacket in a clone of it.'
        )
    policy = settings.policy.model_copy(update={"allowed_repos": (repo,)})
    return settings.model_copy(update={"policy": policy})


@contextmanager
def open_worker(
    settings: Settings, environment: Environment, *, dry_run: bool = False, repo: str | None = None
) -> Iterator["Worker"]:
    from repacket.evidence.checkouts import Checkouts
    from repacket.evidence.gather import Gatherer
    from repacket.worker import Worker

    with (
        closing(open_queue(settings, environment)) as queue,
        closing(open_tracker(settings, environment)) as tracker,
    ):
        if dry_run and not settings.broker_url:
            from repacket.queue.uninstalled import readable

            queue = readable(queue, settings.retry)
        settings = with_allowed_repos(settings, environment, repo)
        token = None if settings.issues else github_token(environment)
        gatherer = Gatherer(settings, Checkouts(settings, server_url(environment), token))
        reader = open_reader(settings, environment)
        yield Worker(queue, tracker, gatherer, settings, reader, dry_run=dry_run)
