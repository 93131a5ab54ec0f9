"""Asks Resource Manager what the caller may do, which is the only way short of doing it."""

from collections.abc import Sequence

from google.api_core.exceptions import GoogleAPICallError, RetryError
from google.auth.exceptions import GoogleAuthError

from viewvault.services.bigquery import is_emulated
from viewvault.services.transport import RETRY, ApiError, credentials_for, send, session_for

ENDPOINT = "https://cloudresourcemanager.googleapis.com"


def granted_on_project(project: str, permissions: Sequence[str]) -> set[str]:
    """Inherited grants count; those on single datasets do not."""
    if is_emulated():
        raise ApiError("With an emulator, no other host is contacted.")
    session = session_for(credentials_for("BIGQUERY_EMULATOR_HOST"))
    url = f"{ENDPOINT}/v1/projects/{project}:testIamPermissions"
    ask = RETRY.with_timeout(10)(send)
    try:
        reply = ask(session, "POST", url, json={"permissions": permissions})
        return set(reply.json().get("permissions", []))
    except (GoogleAPICallError, RetryError, GoogleAuthError, OSError) as error:
        raise ApiError(
            f"Resource Manager did not tell: {error}\n"
            "If it is turned off, run `gcloud services enable cloudresourcemanager.googleapis.com`."
        ) from None
