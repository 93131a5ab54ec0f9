"""The parts of a saved table resource that a restore puts back."""

import time

from viewvault.definitions.resources import VIEW_TYPES
from viewvault.plain import Json

_DAY = 86_400_000
_LAYOUT = "schema", "rangePartitioning", "clustering", "encryptionConfiguration"
_DESCRIPTIVE = (
    "description",
    "friendlyName",
    "clustering",
    "requirePartitionFilter",
    "tableConstraints",
    "resourceTags",
    # Set last, or they would spread to the columns that are older than they are.
    "defaultCollation",
    "defaultRoundingMode",
)
_DATASET = (
    "description",
    "friendlyName",
    "labels",
    "defaultCollation",
    "isCaseInsensitive",
    "defaultEncryptionConfiguration",
)


def has_rows(table: Json) -> bool:
    return table.get("type", "TABLE") not in (*VIEW_TYPES, "EXTERNAL")


def blank_table(table: Json) -> Json:
    """An empty table of the same layout, which goes away by itself if a restore is killed."""
    blank = _picked(table, _LAYOUT) | {"expirationTime": str(int(time.time() * 1000) + 7 * _DAY)}
    if times := table.get("timePartitioning"):
        blank["timePartitioning"] = _picked(times, ("type", "field"))
    return blank


def external_table(table: Json) -> Json:
    return _picked(
        table, (*_DESCRIPTIVE, "labels", "schema", "externalDataConfiguration", "maxStaleness")
    )


def metadata_patch(table: Json, current: Json) -> Json:
    """What makes `current` say all that `table` did. A copy job carries only some of it."""
    patch = {
        key: table.get(key)
        for key in (*_DESCRIPTIVE, "schema")
        if table.get(key) != current.get(key)
    }
    if (labels := table.get("labels", {})) != current.get("labels", {}):
        patch["labels"] = dict.fromkeys(current.get("labels", {})) | labels
    return {key: value for key, value in patch.items() if value or key != "schema"}


def new_dataset(dataset: Json) -> Json:
    """Without its default expiries, which would delete what is restored into it."""
    return _picked(dataset, _DATASET)


def _picked(resource: Json, keys: tuple[str, ...]) -> Json:
    return {key: resource[key] for key in keys if key in resource}
