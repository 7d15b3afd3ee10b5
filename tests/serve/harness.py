"""`repacket serve` as a real process, and its loop alone in a thread."""

import hmac
import json
import threading
import time
from contextlib import contextmanager

import httpx
from prometheus_client.parser import text_string_to_metric_families

from repacket.connect import open_worker
from repacket.serve.inbox import Inbox
from repacket.serve.loop import Loop
from repacket.serve.monitor import Monitor
from repacket.settings import load_environment, load_settings

SECRET = "a-shared-secret-for-the-tests"


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def delivery(task, kind="UPDATE", **record):
    """The body of a Supabase database webhook."""
    return {
        "type": kind,
        "schema": "agent",
        "table": "tasks",
        "record": {"id": task, "status": "blocked"} | record,
        "old_record": None if kind == "INSERT" else {"id": task, "status": "claimed"},
    }


def issue_event(number=7, repo="acme/app", **more):
    """The part of GitHub's `issues` and `issue_comment` events that is read."""
    return {"issue": {"number": number}, "repository": {"full_name": repo}} | more


def sample(metrics, name, **labels):
    for family in text_string_to_metric_families(metrics):
        for found in family.samples:
            if (found.name, found.labels) == (f"repacket_{name}", labels):
                return found.value
    return 0


class Served:
    """A context manager that is entered once the first sweep is done."""

    def __init__(self, bot, *arguments, **environment):
        self.process = bot.start(
            "serve", "--port", 0, *arguments, REPACKET_WEBHOOK_SECRET=SECRET, **environment
        )
        self.stderr = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        try:
            self.url = self.process.stdout.readline().removeprefix("Listening on ").strip()
            assert self.url, self.stderr
            self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=30)
            eventually(lambda: self.logged("sweep"))
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def post(self, body, **headers):
        content = json.dumps(body) if isinstance(body, dict | list) else body
        headers = {"Authorization": f"Bearer {SECRET}"} | headers
        return self.http.post("/webhook", content=content, headers=headers)

    def post_from_github(self, kind, body, secret=SECRET):
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        signature = f"sha256={hmac.digest(secret.encode(), content, 'sha256').hex()}"
        headers = {"X-GitHub-Event": kind, "X-Hub-Signature-256": signature}
        return self.http.post("/webhook", content=content, headers=headers)

    def metric(self, name, **labels):
        return sample(self.http.get("/metrics").text, name, **labels)

    def logged(self, event):
        return [line for line in map(json.loads, list(self.stderr)) if line["event"] == event]

    def wait(self):
        code = self.process.wait(30)
        self._reader.join()
        return code

    def _read(self):
        with self.process.stderr as lines:
            for line in lines:
                self.stderr.append(line)


class Looping:
    def __init__(self, worker, capacity):
        self.inbox = Inbox(capacity)
        self.monitor = Monitor(self.inbox, worker.tracker)

    def metric(self, name, **labels):
        return sample(self.monitor.metrics().decode(), name, **labels)

    def steps(self, part):
        return self.metric("step_seconds_count", part=part)

    def hint(self, *tasks):
        """Return when the loop has looked at them."""
        before = self.steps("hints")
        self.inbox.add(tasks)
        eventually(lambda: self.steps("hints") > before)

    def overflow(self):
        """Bring a sweep, by more hints than fit."""
        self.inbox.add(range(10**9, 10**9 + 101))

    @property
    def failing(self):
        return self.monitor.health()["failing"]


@contextmanager
def looping(*, sweep=3600, capacity=100, **settings):
    """Entered once the first sweep and its deliveries have been tried."""
    with open_worker(load_settings(**settings), load_environment()) as worker:
        running, stop = Looping(worker, capacity), threading.Event()
        worker.should_stop = stop.is_set
        thread = threading.Thread(target=Loop(worker, running.inbox, running.monitor, sweep).run)
        thread.start()
        try:
            eventually(lambda: running.steps("delivery"))
            yield running
        finally:
            stop.set()
            running.inbox.wake()
            thread.join()
