"""Runs a BigQuery job under an id of our choosing, so that trying again never runs it twice."""

import itertools
import time
from typing import IO

from viewvault.services.bigquery import BigQuery, Json
from viewvault.services.transport import ApiError

# BigQuery runs at most 100 snapshot jobs of a project at a time.
JOBS_AT_ONCE = 90
_TRIES = 4
_WORTH_A_NEW_JOB = (
    *("backendError", "internalError", "rateLimitExceeded"),
    *("jobBackendError", "jobInternalError", "jobRateLimitExceeded"),
)


def run_job(
    bigquery: BigQuery, name: str, location: str, configuration: Json, data: IO[bytes] | None = None
) -> Json:
    """Return the job's statistics. If a job of this name has succeeded or is running, it counts."""
    failures = 0
    for attempt in itertools.count():
        reference = {
            "projectId": bigquery.project,
            "jobId": f"{name}_{attempt}",
            "location": location,
        }
        job: Json = {"jobReference": reference, "configuration": configuration}
        failed_earlier = False
        try:
            if data:
                bigquery.upload(job, data)
            else:
                job = bigquery.call("jobs.insert", body=job)
        except ApiError as error:
            if error.status != 409:
                raise
            failed_earlier = True  # or just now, with the reply lost; once more does no harm
        job = _finished(bigquery, job)
        if not (problem := job["status"].get("errorResult")):
            statistics: Json = job.get("statistics", {})
            return statistics
        failures += not failed_earlier
        if not failed_earlier and (
            problem.get("reason") not in _WORTH_A_NEW_JOB or failures == _TRIES
        ):
            break
        time.sleep(2**failures - 1)
    raise ApiError(f"{problem.get('message', '').rstrip('.')}.", 400, problem.get("reason", ""))


def has_succeeded(bigquery: BigQuery, name: str, location: str) -> bool:
    attempt = 0
    while job := bigquery.find("jobs.get", "", f"{name}_{attempt}", location=location):
        if "errorResult" not in _finished(bigquery, job)["status"]:
            return True
        attempt += 1
    return False


def _finished(bigquery: BigQuery, job: Json) -> Json:
    id_, location = (job["jobReference"][key] for key in ("jobId", "location"))
    pause, not_found = 0.1, 0
    while job.get("status", {}).get("state") != "DONE":
        time.sleep(pause)
        pause = min(pause * 1.3 + 0.1, 10)
        found = bigquery.find("jobs.get", "", id_, location=location)
        # Just after a 409, the job may not be found yet.
        if (not_found := not_found + (found is None)) > _TRIES:
            raise ApiError(f"BigQuery has lost track of job {id_}. Run again.")
        job = found or job
    return job
