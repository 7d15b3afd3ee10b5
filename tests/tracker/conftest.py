from contextlib import ExitStack, closing

import pytest

from repacket.retry import RetryPolicy
from repacket.tracker.base import WriteLimits
from repacket.tracker.github import GitHubTracker
from tests.support.github import GitHubDouble


@pytest.fixture
def github():
    with GitHubDouble() as double:
        yield double


@pytest.fixture
def connect(github):
    with ExitStack() as stack:

        def tracker(token=github.token, url=github.url, **options):
            options.setdefault("labels", ["queue/queued", "queue/blocked"])
            options.setdefault("write_limits", WriteLimits(min_interval=0))
            retry = RetryPolicy(attempts=3, seconds=20, first_wait=0.001)
            return stack.enter_context(closing(GitHubTracker(token, url, retry, **options)))

        yield tracker


@pytest.fixture
def tracker(connect):
    return connect()
