"""Finds out what the caller may read by trying it, which sees grants on single datasets too."""

from collections.abc import Callable
from functools import partial
from typing import Any

from viewvault.plain import Json
from viewvault.services.bigquery import BigQuery, id_of
from viewvault.services.transport import ApiError
from viewvault.sql.literals import quoted
from viewvault.threads import side_by_side


class Probes:
    def __init__(self, bigquery: BigQuery, datasets: set[str]) -> None:
        self._bigquery = bigquery
        self.allowed: set[str] = set()
        self.denied: dict[str, set[str]] = {}  # where each permission was refused
        self._jobs = self._try("jobs.create", bigquery.project, self._dry_run("SELECT 1", None))
        list(side_by_side(self._dataset, sorted(datasets), "Trying datasets"))

    def _dataset(self, dataset: str) -> None:
        def read(method: str, name: str = "", **more: Any) -> Json | None:
            call = partial(self._bigquery.call, method, dataset, name, **more)
            return self._try(method, dataset, call)

        found = read("datasets.get")
        if not found or found.get("type") in ("LINKED", "EXTERNAL"):
            return
        for routine in (read("routines.list", maxResults=1) or {}).get("routines", [])[:1]:
            read("routines.get", id_of(routine))
        tables = (read("tables.list", maxResults=1000) or {}).get("tables", [])
        # A view if there is one: that tries what it reads as well.
        if table := min(tables, key=lambda table: table.get("type") != "VIEW", default=None):
            name = id_of(table)
            read("tables.get", name)
            self._try("tables.getIamPolicy", dataset, partial(self._bigquery.policy, dataset, name))
            if self._jobs is not None:
                sql = "SELECT * FROM " + quoted(f"{self._bigquery.project}.{dataset}.{name}")
                self._try("tables.getData", dataset, self._dry_run(sql, found.get("location")))

    def _dry_run(self, sql: str, location: str | None) -> Callable[[], Json]:
        return partial(self._bigquery.dry_run, sql, location)

    def _try(self, name: str, place: str, call: Callable[[], Json]) -> Json | None:
        """Any failure but a denial, such as a broken view, says nothing about the permission."""
        try:
            reply = call()
        except ApiError as error:
            if error.reason == "accessDenied":
                self.denied.setdefault(f"bigquery.{name}", set()).add(place)
            return None
        self.allowed.add(f"bigquery.{name}")
        return reply
