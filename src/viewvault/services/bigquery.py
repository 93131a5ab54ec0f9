"""BigQuery's REST API, as plain JSON.

The client's own classes would hide `unreachable` and alter `useLegacySql`, so resources go through
its connection untouched.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from google.api_core.client_info import ClientInfo
from google.api_core.exceptions import GoogleAPICallError, RetryError
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery
from google.cloud.bigquery.retry import DEFAULT_JOB_RETRY

from viewvault.services.transport import (
    RETRY,
    TIMEOUT,
    ApiError,
    Pace,
    credentials_for,
    reason_of,
    session_for,
)

Json = dict[str, Any]

MAX_QUERY_CHARACTERS = 1_000_000
_VERBS = {"get": "GET", "list": "GET", "patch": "PATCH", "update": "PUT", "delete": "DELETE"}
_CALLS_A_SECOND = {"tables.insert": 10}  # 100 for any other method
_REMEDIES = {
    "accessDenied": "Grant that permission, or leave the dataset out with --exclude.",
    "quotaExceeded": "Run again when the quota has recovered.",
}


class BigQuery:
    def __init__(self, project: str) -> None:
        self.project = project
        credentials = credentials_for("BIGQUERY_EMULATOR_HOST")
        self._client = bigquery.Client(
            project,
            credentials,
            _http=session_for(credentials),
            # Replies are compressed only for a user agent that says so.
            client_info=ClientInfo(user_agent="viewvault (gzip)"),
            client_options={"api_endpoint": _emulator_url()},
            default_job_creation_mode="JOB_CREATION_OPTIONAL",
        )
        self._paces: dict[str, Pace] = {}
        self._retry = RETRY.with_timeout(10)  # patience is for a service that has answered once

    def call(
        self,
        method: str,
        dataset: str = "",
        name: str = "",
        *,
        body: Json | None = None,
        etag: str | None = None,
        **parameters: str | int,
    ) -> Json:
        """Call a method such as `tables.get`. `dataset` may be `project.dataset`."""
        collection, action = method.split(".")
        project, _, dataset = dataset.rpartition(".")
        path = ["projects", project or self.project]
        if collection == "datasets":
            path += [collection, dataset]
        else:
            path += ["datasets" if dataset else "", dataset, collection, name]
        custom = f":{action}" if action.endswith("IamPolicy") else ""
        pace = self._paces.setdefault(method, Pace(_CALLS_A_SECOND.get(method, 100)))

        def attempt() -> Json:
            pace.wait()
            reply = self._client._connection.api_request(
                _VERBS.get(action, "POST"),
                "".join(f"/{quote(part, safe='')}" for part in path if part) + custom,
                parameters,
                body,
                headers={"If-Match": etag} if etag else None,
                timeout=TIMEOUT,
            )
            self._retry = RETRY
            return reply or {}

        with _explained():
            return self._retry(attempt)()

    def pages(self, method: str, dataset: str = "", **parameters: str | int) -> Iterator[Json]:
        while True:
            yield (page := self.call(method, dataset, maxResults=1000, **parameters))  # type: ignore[arg-type]
            if not page.get("nextPageToken"):
                return
            parameters["pageToken"] = page["nextPageToken"]

    def items(self, collection: str, dataset: str) -> list[Json]:
        pages = self.pages(f"{collection}.list", dataset)
        return [item for page in pages for item in page.get(collection, [])]

    def query(
        self, sql: str, location: str | None, **lists: Sequence[str]
    ) -> list[tuple[Any, ...]]:
        """Run GoogleSQL, with each keyword as a parameter that holds an array of strings."""
        parameters = [bigquery.ArrayQueryParameter(k, "STRING", list(v)) for k, v in lists.items()]
        with _explained():
            rows = self._client.query_and_wait(
                sql,
                job_config=bigquery.QueryJobConfig(query_parameters=parameters),
                location=location,
                api_timeout=TIMEOUT,
                retry=RETRY,
                job_retry=DEFAULT_JOB_RETRY.with_timeout(TIMEOUT),
            )
            return [tuple(row) for row in rows]

    def dry_run(self, sql: str, location: str | None, *, legacy: bool = False) -> Json:
        """Return the query's statistics, or raise BigQuery's objection to it."""
        job = {
            "jobReference": {"projectId": self.project}
            | ({"location": location} if location else {}),
            "configuration": {"dryRun": True, "query": {"query": sql, "useLegacySql": legacy}},
        }
        statistics: Json = self.call("jobs.insert", body=job).get("statistics", {}).get("query", {})
        return statistics


def is_emulated() -> bool:
    return bool(_emulator_url())


def _emulator_url() -> str | None:
    host = os.environ.get("BIGQUERY_EMULATOR_HOST")
    return f"http://{host}" if host and "://" not in host else host


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (GoogleAPICallError, RetryError, GoogleAuthError, OSError) as raised:
        error = raised.cause if isinstance(raised, RetryError) else raised
        if isinstance(error, GoogleAPICallError):
            reason = reason_of(error)
            message = (reason and error.errors[0].get("message")) or error.message
            remedy = "Run again later." if error is not raised else _REMEDIES.get(reason, "")
            text = f"{message.rstrip('.')}. {remedy}".rstrip()
            raise ApiError(text, error.code or 0, reason) from None
        if isinstance(error, GoogleAuthError):
            raise ApiError(f"Google refused the credentials: {error}. Sign in again.") from None
        raise ApiError(f"BigQuery did not answer: {error}. Check the network.") from None
