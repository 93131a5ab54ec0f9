import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from google.auth.exceptions import DefaultCredentialsError

from benchmarks.yardstick.warehouse import ApiError
from tests.site import files_in, git
from viewvault.services import iam
from viewvault.setup.permissions import PERMISSIONS, WRITES


class ResourceManager(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.paths.append(self.path)
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["permissions"]
        held = [name for name in asked if name in self.server.granted]
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps({"permissions": held} if held else {}).encode())

    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def manager(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), ResourceManager) as server:
        server.paths, server.granted, server.status = [], set(), 200
        monkeypatch.setattr(iam, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site(site):
    site.view("d.v", "SELECT 1 AS a")
    site.routine("d.f")
    site.run("init", "--action", "acme/viewvault@v1", "--repository", "acme/views")
    site.run("export", "--push")
    return site


def found(site, status, *args, code=0):
    checks = site.json("doctor", *args, code=code)["checks"]
    return {c["subject"]: f"{c['detail']} {c['fix']}" for c in checks if c["status"] == status}


def test_a_sound_set_up_passes_and_nothing_is_written(site):
    before = files_in(site.folder), site.remote_refs()
    assert found(site, "missing", "--write") == {}
    assert "0 missing, 11 unchecked" in site.run("doctor", "--write").stdout
    assert (files_in(site.folder), site.remote_refs()) == before
    assert site.server.calls["writes"] == 0


def test_with_an_emulator_no_other_host_is_contacted(site, manager):
    site.git("remote", "set-url", "--push", "origin", f"{iam.ENDPOINT}/acme/views.git")
    assert found(site, "unchecked").keys() >= {"remote", *WRITES.permissions}
    assert manager.paths == []


def test_write_requires_what_the_project_does_not_grant(site, manager, monkeypatch):
    monkeypatch.setattr(iam, "is_emulated", lambda: False)
    manager.granted = set(PERMISSIONS) - {"bigquery.tables.update", "bigquery.tables.get"}
    missing = found(site, "missing", "--write", code=1)
    assert missing.keys() == {"bigquery.tables.update"}  # the other works, by a dataset's grant
    assert "roles/viewvaultWriter" in missing["bigquery.tables.update"]
    assert found(site, "missing") == missing
    assert set(manager.paths) == {"/v1/projects/my-proj:testIamPermissions"}
    manager.status = 403
    assert "services enable" in found(site, "unchecked")["grants on the project"]


@pytest.mark.parametrize(
    "method", ["datasets.get", "tables.list", "tables.get", "routines.list", "routines.get"]
)
def test_each_denied_read_is_named_with_its_role(site, method):
    def deny(called, _):
        if called == method:
            raise ApiError(403, "accessDenied", "Access Denied")

    site.server.before = deny
    [(subject, text)] = found(site, "missing", code=1).items()
    assert subject == f"bigquery.{method}"
    assert "Denied in d." in text
    assert "roles/bigquery.metadataViewer" in text


def test_a_hidden_dataset_is_found_through_its_files(site):
    site.server.faults.denied_datasets = {"d"}
    assert found(site, "missing", code=1).keys() == {"bigquery.datasets.get"}
    assert found(site, "missing", "--exclude", "d") == {}


def test_dry_runs_are_required_of_the_writer_only(site):
    def deny(method, request):
        if method == "jobs.insert" and "FROM" in str(request.body):
            raise ApiError(403, "accessDenied", "Access Denied")

    site.server.before = deny
    assert "dataViewer" in found(site, "missing")["bigquery.tables.getData"]
    site.server.faults.deny_jobs = True
    assert found(site, "missing", "--write", code=1).keys() == {"bigquery.jobs.create"}


def test_missing_credentials_do_not_stop_the_other_checks(site, monkeypatch):
    def none(**_):
        raise DefaultCredentialsError("none")

    monkeypatch.setattr("google.auth.default", none)
    del os.environ["BIGQUERY_EMULATOR_HOST"]
    assert "application-default login" in found(site, "missing", code=1)["credentials"]
    assert found(site, "ok", code=1).keys() >= {"files", "push"}


@pytest.mark.parametrize("path", ["d/bad.sql", "d/dataset.yml", "d/tables/t.yml", "stray.sql"])
def test_an_unreadable_file_is_named(site, path):
    site.write({path: "a: ['"})
    assert f"views/{path}" in found(site, "missing", code=1)["files"]


def test_a_bad_config_is_a_finding(site):
    assert "not a project id" in found(site, "missing", "--project", "a/b", code=1)["config"]
    (site.folder / "viewvault.yml").write_text("projet: x")
    assert "no setting 'projet'" in found(site, "missing", code=1)["config"]


@pytest.mark.parametrize(
    ("command", "subject"),
    [
        ("remove origin", "remote"),
        ("set-url origin ../nowhere", "remote"),
        ("set-url --push origin ../nowhere", "push"),
    ],
)
def test_a_remote_that_does_not_serve_fails(site, command, subject):
    site.git("remote", *command.split())
    assert found(site, "missing", code=1).keys() == {subject}


def test_outside_a_repository(site, tmp_path):
    site.folder = tmp_path
    assert "git init" in found(site, "missing", code=1)["repository"]


def test_what_is_only_advisable_does_not_fail(site):
    site.edit("d.v", "SELECT 2 AS a")
    site.run("export", "--commit")
    assert "unpushed" in found(site, "missing")["state branch"]
    git(site.remote, "branch", "-D", "viewvault/state/my-proj")
    site.git("clean", "-dfx")
    missing = found(site, "missing")
    assert len(missing) == 6
    assert "gha-creds-*.json" in missing[".gitignore"]
    assert "viewvault init" in missing["review workflow"]
