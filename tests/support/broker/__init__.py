from tests.support.broker.double import BrokerDouble
from tests.support.broker.fleet import BrokerFleet

__all__ = ["BrokerDouble", "BrokerFleet"]
