"""Fills in the templates: the workflows, and the commands that give them access."""

import json
import re
import shlex
from importlib import resources

from viewvault.setup.permissions import PERMISSIONS, WRITER_ROLE

WORKFLOWS = {
    name: f".github/workflows/{name}.yml" for name in ("backup", "review", "apply", "restore")
}


def workflows(action: str, branch: str, prefix: str) -> dict[str, str]:
    """Each workflow's path and text. `prefix` is the views folder, with its final slash."""
    values = {"action": action, "branch": _filter(branch), "files": _filter(prefix, "**")}
    return {path: _fill(f"{name}.yml", values) for name, path in WORKFLOWS.items()}


def access_commands(project: str, repository: str, branch: str) -> str:
    # The accounts of `example.com:shop` are at shop.example.com.
    domain = ".".join(reversed(project.split(":")))
    values = {
        "project": project,
        "repository": repository,
        "branch": branch,
        "reader": f"viewvault-reader@{domain}.iam.gserviceaccount.com",
        "writer": f"viewvault-writer@{domain}.iam.gserviceaccount.com",
        "role": WRITER_ROLE,
        "permissions": ",".join(sorted(PERMISSIONS)),
    }
    return _fill("access.sh", {name: shlex.quote(value) for name, value in values.items()})


def _filter(literal: str, pattern: str = "") -> str:
    """A branch or path filter, as a YAML string."""
    return json.dumps(re.sub(r"[*?+\[\]!\\]", r"\\\g<0>", literal) + pattern, ensure_ascii=False)


def _fill(template: str, values: dict[str, str]) -> str:
    text = (resources.files("viewvault.setup") / "templates" / template).read_text("utf-8")
    return re.sub(r"<<(\w+)>>", lambda slot: values[slot[1]], text)
