"""Reads one object from BigQuery."""

from dataclasses import dataclass, field, replace

from viewvault.definitions.model import Fields, group_of
from viewvault.definitions.resources import column_keys, decode, decode_iam
from viewvault.errors import ViewvaultError
from viewvault.names import Name, Space
from viewvault.plain import Json
from viewvault.services.bigquery import BigQuery

COLLECTIONS = {Space.DATASET: "datasets", Space.VIEW: "tables", Space.ROUTINE: "routines"}
# Without this, a dataset's conditional grants come back mangled.
ACCESS_VERSION: Json = {"accessPolicyVersion": 3}


@dataclass(frozen=True)
class Live:
    """With no fields, the object does not exist."""

    fields: Fields = field(default_factory=dict)
    resource: Json = field(default_factory=dict)
    has_iam: bool = True  # False if its IAM policy was not read
    owed: Fields = field(default_factory=dict)

    def repaid(self, owed: Fields) -> "Live":
        """See the object as an interrupted write would have left it, had that been finished.

        Otherwise the descriptions and grants that it knocked out would pass for drift.
        """
        if not (owed and self.fields):
            return self
        existing = column_keys(self.resource)
        lost = {
            key: value
            for key, value in owed.items()
            if key in existing
            or group_of(key) not in ("columns", "iam")
            or (self.has_iam and group_of(key) == "iam")
        }
        fields = {k: v for k, v in (lost | self.fields).items() if lost.get(k, v) is not None}
        return replace(self, fields=fields, owed=owed)


def read_live(bigquery: BigQuery, name: Name, *, iam: bool) -> Live:
    parameters = ACCESS_VERSION if name.space is Space.DATASET else {}
    resource = bigquery.call(f"{COLLECTIONS[name.space]}.get", *name[:2], **parameters)
    try:
        fields = decode(name.space, resource)
    except (KeyError, ValueError, TypeError) as error:
        raise ViewvaultError(f"BigQuery's reply has an unknown form ({error!r}).") from None
    if name.space is not Space.VIEW:
        return Live(fields, resource)
    return Live(fields | (decode_iam(bigquery.policy(*name[:2])) if iam else {}), resource, iam)
