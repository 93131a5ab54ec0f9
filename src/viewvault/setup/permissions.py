"""What each command needs of BigQuery. `init` grants from this list, and `doctor` checks it."""

from typing import NamedTuple

WRITER_ROLE = "viewvaultWriter"


class Need(NamedTuple):
    purpose: str
    role: str | None  # the predefined role to ask for; None means the writer's own
    permissions: tuple[str, ...]


def _need(purpose: str, role: str | None, names: str) -> Need:
    permissions = tuple(f"bigquery.{name}" for name in names.split())
    return Need(purpose, role and f"roles/bigquery.{role}", permissions)


METADATA = _need(
    "every command",
    "metadataViewer",
    "datasets.get tables.list tables.get routines.list routines.get",
)
GRANTS = _need("grants", "metadataViewer", "datasets.getIamPolicy tables.getIamPolicy")
JOBS = _need("dry runs, and quick exports", "jobUser", "jobs.create")
DATA = _need("dry runs, and writing a view", "dataViewer", "tables.getData")
# Not dataEditor, which can change rows and yet cannot authorize a view.
WRITES = _need(
    "apply and restore",
    None,
    "datasets.create datasets.update datasets.setIamPolicy "
    "tables.create tables.update tables.delete tables.setIamPolicy "
    "routines.create routines.update routines.delete",
)
NEEDS = METADATA, GRANTS, JOBS, DATA, WRITES
PERMISSIONS = tuple(permission for need in NEEDS for permission in need.permissions)
