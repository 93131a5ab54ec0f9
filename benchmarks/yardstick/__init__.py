"""An in-memory BigQuery metadata service with a stated latency and quota model."""

from .api import Request
from .server import Faults, Server
from .warehouse import ApiError, Warehouse, schema_of
from .workload import populate

__all__ = ["ApiError", "Faults", "Request", "Server", "Warehouse", "populate", "schema_of"]
