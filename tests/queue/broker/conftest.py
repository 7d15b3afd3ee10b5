import time
from contextlib import closing

import pytest


@pytest.fixture
def backend(broker_backend):
    return broker_backend


@pytest.fixture
def rival(backend):
    with closing(backend.open()) as queue:
        yield queue


@pytest.fixture
def wait(monkeypatch):
    """Lets seconds pass at once, for the bot and the double alike."""

    def skip(seconds):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + seconds)

    return skip
