"""Asks Resource Manager what the caller may do, which is the only way short of doing it."""

from collections.abc import Sequence

from google.api_core.exceptions import GoogleAPICallError, RetryError, from_http_response
from google.auth.exceptions import GoogleAuthError

from viewvault.services.bigquery import is_emulated
from viewvault.services.transport import RETRY, TIMEOUT, ApiError, credentials_for, session_for

ENDPOINT = "https://cloudresourcemanager.googleapis.com"


def granted_on_project(project: str, permissions: Sequence[str]) -> set[str]:
    """Inherited grants count; those on single datasets do not."""
    if is_emulated():
        raise ApiError("With an emulator, no other host is contacted.")
    session = session_for(credentials_for("BIGQUERY_EMULATOR_HOST"))

    def ask() -> set[str]:
        url = f"{ENDPOINT}/v1/projects/{project}:testIamPermissions"
        reply = session.post(url, json={"permissions": permissions}, timeout=TIMEOUT)
        if not reply.ok:
            raise from_http_response(reply)
        return set(reply.json().get("permissions", []))

    try:
        return RETRY.with_timeout(10)(ask)()
    except (GoogleAPICallError, RetryError, GoogleAuthError, OSError) as error:
        raise ApiError(
            f"Resource Manager did not tell: {error}\n"
            "If it is turned off, run `gcloud services enable cloudresourcemanager.googleapis.com`."
        ) from None
