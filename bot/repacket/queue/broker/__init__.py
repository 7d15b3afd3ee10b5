"""The fleet's HTTP broker as a transport. docs/broker.md has the steps, and their limits."""

from repacket.queue.broker.queue import BrokerQueue

__all__ = ["BrokerQueue"]
