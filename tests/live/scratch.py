"""Datasets and a bucket folder of one test's own, in a real project or on the emulators."""

import os
import secrets
from contextlib import ExitStack

import pytest

from tests.emulators import cloud
from tests.site import Site
from viewvault.services.bigquery import BigQuery
from viewvault.services.storage import Bucket
from viewvault.services.tables import Table

PROJECT = os.environ.get("VIEWVAULT_LIVE_PROJECT")
LOCATION = (PROJECT and os.environ.get("VIEWVAULT_LIVE_LOCATION")) or "US"
BUCKET = os.environ.get("VIEWVAULT_LIVE_BUCKET") if PROJECT else cloud.BUCKET
DRIVE_FOLDER = PROJECT and os.environ.get("VIEWVAULT_LIVE_DRIVE_FOLDER")


def live_only(reason):
    return pytest.mark.skipif(not PROJECT, reason=f"The emulator {reason}.")


def live_case(reason, *values):
    return pytest.param(*values, marks=live_only(reason))


class Scratch(cloud.Cloud):
    """All that it names is deleted when `cleanup` closes, even if one deletion fails."""

    def __init__(self, cleanup: ExitStack, folder):
        self.project, self._cleanup = PROJECT or cloud.PROJECT, cleanup
        self.bigquery = BigQuery(self.project)
        self.prefix = f"viewvault_live_{secrets.token_hex(6)}"
        self.site = Site.new(None, folder, self.project)

    def name(self, word):
        """A name for a dataset, which viewvault itself may create."""
        dataset = f"{self.prefix}_{word}"
        self._cleanup.callback(
            self.bigquery.find, "datasets.delete", dataset, deleteContents="true"
        )
        return dataset

    def dataset(self, word, **settings):
        self.table(f"{(dataset := self.name(word))}.t").ensure_dataset(settings)
        return dataset

    def target(self, method):
        """The arguments of `backup create --to`."""
        if method in ("snapshot", "copy"):
            return [f"{method}:{self.dataset('kept')}"]
        if not BUCKET:
            pytest.skip("VIEWVAULT_LIVE_BUCKET is not set.")
        self._cleanup.callback(self._empty, Bucket(BUCKET, self.project))
        return [f"gs://{BUCKET}/{self.prefix}", "--format", method]

    def _empty(self, bucket):
        for item in bucket.objects(f"{self.prefix}/"):
            bucket.delete(item.name)

    def run(self, *args, code=0):
        return self.site.run(*args, code=code)

    def views(self, *args, code=0):
        """Run export, apply or restore, which see no dataset but this test's."""
        return self.json(*args, "--dataset", f"{self.prefix}_*", code=code)

    def table(self, name):
        return Table(self.bigquery, *name.split("."), LOCATION)

    def sql(self, query):
        return self.bigquery.query(query, LOCATION)

    def full(self, name):
        """A view's SQL must name the project."""
        return f"`{self.project}.{name}`"
