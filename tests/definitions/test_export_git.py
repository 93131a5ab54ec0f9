"""Commits, pushes and pull requests."""

import os
import shutil

import pytest

from tests.fakes.github import FakeGitHub
from tests.site import PROJECT, STATE, git, names
from viewvault.definitions.files import folder
from viewvault.services.git import Repository

PROPOSAL = f"viewvault/export/{PROJECT}"


@pytest.fixture
def hub():
    with FakeGitHub() as hub:
        os.environ.update(hub.env)
        yield hub


def test_one_commit_lists_the_changes_and_holds_nothing_else(site):
    site.view("d.old", "SELECT 1")
    site.view("d.v", "SELECT 1")
    site.run("export", "--commit")
    site.drop("d.old")
    site.edit("d.v", "SELECT 2")
    site.view("d.new", "SELECT 3")
    for secret in "gha-creds-0123.json", "views/gha-creds-0123.json", ".gitignore":
        (site.folder / secret).write_text("new.sql")
    site.write({"README.md": "Staged by someone"})
    site.git("add", "README.md")
    site.run("export", "--commit")
    assert site.git("log", "-1", "--format=%B") == (
        "Export my-proj: 1 added, 1 changed, 1 removed\n\n"
        "Added:\n  view d.new\n\nChanged:\n  view d.v\n\nRemoved:\n  view d.old"
    )
    touched = site.git("show", "--name-only", "--no-renames", "--format=").split()
    assert touched == ["views/d/new.sql", "views/d/old.sql", "views/d/v.sql"]
    assert site.git("status", "--short", "-uno") == "M  README.md"


def test_the_first_commit_of_an_empty_repository(site):
    shutil.rmtree(site.folder / ".git")
    site.git("init")
    site.view("d.v", "SELECT 1")
    site.run("export", "--commit", "--dir", "warehouse/prod")
    assert "warehouse/prod/d/v.sql" in site.git("ls-tree", "-r", "HEAD")


def test_a_checkout_that_converts_line_ends_changes_no_literal(site):
    site.view("d.v", "SELECT '''a\nb\r\nc'''")
    site.git("config", "core.autocrlf", "true")
    site.run("export", "--commit")
    before = site.files()
    shutil.rmtree(site.folder / "views")
    site.git("checkout", ".")
    assert site.files() == before


def test_a_push_survives_a_concurrent_one(site):
    site.view("d.v", "SELECT 1")
    site.view("d.w", "SELECT 1")
    site.run("export", "--push")
    runner = site.runner()
    site.replace("d/w.sql", "1", "'theirs'", push=True)
    site.edit("d.v", "SELECT 2")
    site.edit("d.w", "SELECT 'live'")
    result = runner.json("export", "--push", code=4)
    assert (names(result["updated"]), names(result["conflicts"])) == (["d.v"], ["d.w"])
    assert "SELECT 2" in site.remote_file("main", "d/v.sql")
    assert "theirs" in site.remote_file("main", "d/w.sql")
    assert runner.git("status", "--short") == ""


def test_two_clones_state_is_merged_and_never_rewritten(site):
    site.view("d.v", "SELECT 1")
    site.run("export", "--push")
    site.edit("d.v", "SELECT 2")
    site.run("export")
    site.commit({"README.md": "Local work"})
    site.edit("d.v", "SELECT 3")
    site.runner().run("export", "--push")
    before = git(site.remote, "rev-parse", STATE)
    site.run("export", "--push", "--overwrite-files", code=None)
    git(site.remote, "merge-base", "--is-ancestor", before, STATE)
    assert "SELECT 2" in git(site.remote, "log", "-p", STATE)


def test_a_protected_branch_does_not_stop_the_backup(site):
    site.view("d.v", "SELECT 1")
    site.protect_main()
    assert "--pull-request" in site.runner().run("export", "--push", code=1).stderr
    assert "SELECT 1" in site.remote_file(STATE, "d/v.sql")
    assert site.runner().json("export")["pending"] == []


def test_an_unreachable_remote_is_refused(site):
    site.git("remote", "set-url", "origin", "/nowhere.git")
    assert "Could not fetch" in site.run("export", code=4).stderr


def test_one_pull_request_is_opened_updated_and_squash_merged(site, hub):
    site.view("d.v", "SELECT 1")
    url = site.runner().json("export", "--pull-request")["pull_request"]
    before = site.remote_refs()
    site.runner().run("export", "--pull-request")
    assert (site.remote_refs(), len(hub.writes)) == (before, 1)
    site.view("d.w", "SELECT 2")
    assert site.runner().json("export", "--pull-request")["pull_request"] == url
    assert len(hub.pulls) == 1 and "`view d.w`" in hub.pulls[0]["body"]

    site.edit("d.v", "SELECT 3")
    site.squash_merge(PROPOSAL)
    site.pull()
    site.replace("d/w.sql", "2", "4", push=True)
    result = site.runner().json("export", "--pull-request")
    assert (names(result["updated"]), names(result["pending"])) == (["d.v"], ["d.w"])


def test_the_pull_request_is_closed_when_bigquery_goes_back(site, hub):
    site.view("d.v", "SELECT 1")
    site.run("export", "--push")
    for query in "SELECT 2", "SELECT 1":
        site.edit("d.v", query)
        site.runner().run("export", "--pull-request")
    assert [pull["state"] for pull in hub.pulls] == ["closed"]
    assert "SELECT 2" in git(site.remote, "log", "-p", STATE)


class Killed(BaseException):
    pass


def test_the_next_run_finishes_one_that_was_killed_at_any_step(site, monkeypatch):
    for name in "d.v", "d.old":
        site.view(name, "SELECT 1", schema={"fields": [{"name": "a", "description": "A"}]})
    site.run("export", "--push")
    site.drop("d.old")
    site.view("d.new", "SELECT 2", schema={"fields": [{"name": "a", "description": "B"}]})
    site.edit("d.v", "SELECT 3", schema={"fields": []})
    clean = site.clone()
    clean.run("export")
    steps_left = [-1]

    def mortal(function):
        def step(*args, **more):
            steps_left[0] -= 1
            if steps_left[0] == 0:
                raise Killed
            return function(*args, **more)

        return step

    for owner, name in (Repository, "move"), (Repository, "stage"), (Repository, "push"):
        monkeypatch.setattr(owner, name, mortal(getattr(owner, name)))
    for name in "replace", "unlink":
        monkeypatch.setattr(folder.Path, name, mortal(getattr(folder.Path, name)))
    pristine = shutil.copytree(site.remote, site.remote.with_name("pristine"))
    for step in range(1, 100):
        shutil.rmtree(site.remote)
        shutil.copytree(pristine, site.remote)
        clone, steps_left[0] = site.clone(), step
        monkeypatch.setenv("GIT_COMMITTER_DATE", "2040-01-01T00:00:00Z")
        try:
            clone.run("export", "--push")
            break
        except Killed:
            # Within the same second, the next run would make the very same commit.
            monkeypatch.setenv("GIT_COMMITTER_DATE", "2040-01-01T00:01:00Z")
            clone.run("export", "--push")
        assert clone.files() == clean.files(), step
        assert clone.git("status", "--short") == ""
        assert clone.git("rev-parse", "HEAD") == git(site.remote, "rev-parse", "main")
    assert 10 < step < 99


@pytest.mark.parametrize("part", [["d.v"], ["--dataset", "d"], []])
def test_a_run_that_sees_part_of_the_project_keeps_the_rest_of_the_pull_request(site, hub, part):
    site.view("d.v", "SELECT 1")
    site.view("e.old", "SELECT 1")
    site.run("export", "--push")
    site.table("raw.t")
    site.view("e.w", "SELECT a FROM raw.t")
    site.drop("e.old")
    site.runner().run("export", "--pull-request")
    whole = git(site.remote, "diff", "--name-status", "main", PROPOSAL)
    assert "raw/tables/t.yml" in whole and "D\tviews/e/old.sql" in whole
    site.server.faults.failing_listings = set() if part else {"e"}
    for query, more in ("SELECT 1", ""), ("SELECT 2", "M\tviews/d/v.sql\n"), ("SELECT 1", ""):
        site.edit("d.v", query)
        site.runner().run("export", *part, "--pull-request", code=0 if part else 1)
        assert git(site.remote, "diff", "--name-status", "main", PROPOSAL) == more + whole
    assert [pull["state"] for pull in hub.pulls] == ["open"]


def test_what_is_excluded_or_gone_again_leaves_the_pull_request(site, hub):
    site.view("d.v", "SELECT 1")
    site.run("export", "--push")
    site.view("d.w", "SELECT 2")
    site.view("scratch.x", "SELECT 3")
    site.runner().run("export", "--pull-request")
    site.drop("d.w")
    site.runner().run("export", "--pull-request", "--exclude", "scratch")
    assert [pull["state"] for pull in hub.pulls] == ["closed"]


def test_a_second_restore_adds_to_the_pull_request_of_the_first(site, hub):
    for query in "SELECT 1 AS a", "SELECT 2 AS a":
        site.view("d.v", query)
        site.view("d.w", query)
        site.run("export", "--push")
    for name in "d.v", "d.w":
        site.runner().run("restore", name, "--at", "HEAD~", "--yes", "--pull-request")
    changed = git(site.remote, "diff", "--name-only", "main", f"viewvault/restore/{PROJECT}")
    assert changed.split() == ["views/d/v.sql", "views/d/w.sql"]
