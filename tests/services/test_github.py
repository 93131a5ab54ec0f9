import pytest
import requests

from tests.fakes.github import MAX_BODY, FakeGitHub, Refusal
from viewvault.errors import InputError, ViewvaultError
from viewvault.services.github import GitHub

LOCAL = "/srv/git/views.git"


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.delenv("GH_TOKEN", raising=False)
    with FakeGitHub() as hub:
        for name, value in hub.env.items():
            monkeypatch.setenv(name, value)
        yield hub


def propose(body="Body", remote=LOCAL):
    return GitHub.connect(remote).open_or_update_pull("export", "main", "Title", body)


@pytest.mark.parametrize("body", ["Body", "", "🙂" * MAX_BODY], ids=["plain", "empty", "long"])
def test_one_pull_request_is_written_only_when_it_differs(hub, body):
    assert propose(body) == propose(body) == hub.pulls[0]["html_url"]
    assert len(hub.writes) == 1
    propose("New")
    assert [(pull["title"], pull["body"]) for pull in hub.pulls] == [("Title", "New")]


def test_a_body_is_cut_only_past_the_limit(hub):
    propose("x" * MAX_BODY)
    assert hub.pulls[0]["body"] == "x" * MAX_BODY
    propose("x" * (MAX_BODY + 1))
    assert hub.pulls[0]["body"].endswith("cut to fit GitHub's limit.")


def test_closing_leaves_other_pull_requests_alone(hub):
    for head, base in ("fork:export", "main"), ("export", "release"), ("feature", "main"):
        hub.create({"title": "Theirs", "head": head, "base": base})
    github = GitHub.connect(LOCAL)
    github.close_pull("export", "main")
    assert hub.writes == []
    propose()
    github.close_pull("export", "main")
    propose()
    assert [pull["state"] for pull in hub.pulls] == ["open", "open", "open", "closed", "open"]


def test_a_pull_request_opened_meanwhile_is_adopted(hub, monkeypatch):
    create = hub.create
    monkeypatch.setattr(hub, "create", lambda new: create(new | {"body": "Rival"}) and create(new))
    assert propose() == hub.pulls[0]["html_url"]
    assert [pull["body"] for pull in hub.pulls] == ["Body"]


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("https://github.com/other/backup", "other/backup"),
        ("https://user:secret@git.example:8443/other/back.up.git/", "other/back.up"),
        ("git@github.com:other/backup.git", "other/backup"),
        ("ssh://git@github.com:22/other/backup.git", "other/backup"),
        ("work:other/backup", "other/backup"),
        ("file:///srv/other/backup.git", "acme/views"),
        ("../other/backup.git", "acme/views"),
        ("C:/other/backup.git", "acme/views"),
    ],
)
def test_the_remote_names_the_repository(hub, remote, name):
    assert GitHub.connect(remote).name == name


def test_the_token_never_goes_to_the_host_of_the_remote(hub):
    with FakeGitHub() as elsewhere:
        propose(remote=f"{elsewhere.url}/acme/views.git")
    assert (len(hub.pulls), elsewhere.requests) == (1, [])


@pytest.mark.parametrize("variable", ["GITHUB_TOKEN", "GITHUB_REPOSITORY"])
def test_a_missing_variable_is_named(hub, monkeypatch, variable):
    monkeypatch.setenv(variable, "")
    with pytest.raises(InputError, match=variable):
        GitHub.connect(LOCAL)


def test_gh_token_serves_too(hub, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("GH_TOKEN", hub.token)
    assert propose() == hub.pulls[0]["html_url"]


@pytest.mark.parametrize(
    ("status", "message", "remedy"),
    [
        (403, "GitHub Actions is not permitted to create or approve pull requests.", "Settings >"),
        (403, "Resource not accessible by integration", "pull-requests: write"),
        (401, "Bad credentials", "expired"),
        (404, "Not Found", "can see the repository"),
        (422, "Validation Failed", "both branches"),
    ],
)
def test_a_refusal_comes_with_its_remedy(hub, status, message, remedy):
    hub.refusals["POST"] = Refusal(status, message)
    with pytest.raises(ViewvaultError, match=f"acme/views: {message[:-1]}.*{remedy}"):
        propose()


def test_an_outage_is_retried_and_then_explained(hub, monkeypatch):
    monkeypatch.setattr("urllib3.Retry.sleep", lambda *_: None)
    hub.refusals["GET"] = Refusal(503, "Unavailable")
    with pytest.raises(ViewvaultError, match="did not answer"):
        propose()
    assert len(hub.requests) == 4


def test_the_fake_pages_its_listing(hub):
    for number in range(31):
        hub.create({"title": "Theirs", "head": f"b{number}", "base": "main"})
    headers = {"Authorization": f"Bearer {hub.token}"}
    first = requests.get(f"{hub.url}/repos/acme/views/pulls", headers=headers)
    last = requests.get(first.links["next"]["url"], headers=headers)
    assert (len(first.json()), last.json(), last.links) == (30, hub.pulls[:1], {})
