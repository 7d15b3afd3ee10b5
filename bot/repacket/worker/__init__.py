"""The worker: claim, fetch, read, decide, brake, commit, deliver. Each step has its own file."""

from repacket.queue.base import REPAIRS
from repacket.worker.claim import Selection
from repacket.worker.run import Worker

__all__ = ["REPAIRS", "Selection", "Worker"]
