"""Do the credentials work, and do they hold each permission?"""

from collections.abc import Iterator
from dataclasses import replace

from viewvault.errors import ViewvaultError
from viewvault.names import Selection
from viewvault.services.bigquery import BigQuery, is_emulated
from viewvault.services.iam import granted_on_project
from viewvault.setup.check import Check
from viewvault.setup.permissions import GRANTS, METADATA, NEEDS, PERMISSIONS, WRITER_ROLE
from viewvault.setup.probes import Probes

_FEW_PLACES = 5


def check_access(
    project: str, selection: Selection, in_files: set[str], *, iam: bool, write: bool
) -> Iterator[Check]:
    """`in_files` are tried too, because a listing leaves out the datasets that are forbidden."""
    try:
        bigquery = BigQuery(project)
        listed = bigquery.listing("datasets").keys()
    except ViewvaultError as error:
        fix = f"Sign in as someone who can see {project}, and check that id and the network."
        yield Check("credentials", "missing", str(error), fix)
        yield Check("permissions", "unchecked", "They need BigQuery to answer.")
        return
    who = "The emulator needs none" if is_emulated() else "BigQuery accepts them"
    yield Check("credentials", "ok", f"{who}. Datasets seen: {len(listed)}.")

    probes = Probes(bigquery, set(filter(selection.reaches, listed | in_files)))
    try:
        granted = granted_on_project(project, PERMISSIONS)
    except ViewvaultError as error:
        granted = None
        yield Check("grants on the project", "unchecked", str(error), required=False)
    for need in NEEDS:
        required = write or need is METADATA or (iam and need is GRANTS)
        role = (
            need.role or f"projects/{project}/roles/{WRITER_ROLE}, which `viewvault init` defines"
        )
        for permission in need.permissions:
            check = _judge(permission, probes, granted)
            fix = f"For {need.purpose}, grant {role}." if check.status == "missing" else ""
            yield replace(check, fix=fix, required=required)


def _judge(permission: str, probes: Probes, granted: set[str] | None) -> Check:
    if places := sorted(probes.denied.get(permission, ())):
        more = f" and {len(places) - _FEW_PLACES} more" if len(places) > _FEW_PLACES else ""
        return Check(permission, "missing", f"Denied in {', '.join(places[:_FEW_PLACES])}{more}.")
    if permission in probes.allowed:
        return Check(permission, "ok", "Tried.")
    if granted is None:
        return Check(permission, "unchecked", "Not tried, and the project's grants are unknown.")
    if permission in granted:
        return Check(permission, "ok", "Granted on the project.")
    return Check(permission, "missing", "Not granted on the project as a whole.")
