"""An in-memory BigQuery and Cloud Storage with a stated latency and quota model."""

from .api import Request
from .contents import DAY, Rows
from .server import Faults, Server
from .warehouse import ApiError, Warehouse, schema_of
from .workload import populate

__all__ = [
    "DAY",
    "ApiError",
    "Faults",
    "Request",
    "Rows",
    "Server",
    "Warehouse",
    "populate",
    "schema_of",
]
