import json
import os

import pytest
import requests

from tests.fakes.github import ACTIONS_BOT, MAX_BODY, FakeGitHub, Refusal
from tests.fakes.openapi import Description
from viewvault.errors import InputError, ViewvaultError
from viewvault.services import actions
from viewvault.services.github import GitHub, ReadOnlyError

LOCAL = "/srv/git/views.git"
MARKER = "<!-- review -->"
ACCOUNTS = ACTIONS_BOT, "some-app[bot]", "ada"
# generated/api.github.com.json, from the npm package @octokit/openapi
OPENAPI = os.environ.get("OPENAPI_OF_GITHUB")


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


@pytest.fixture
def pull(hub):
    return hub.create({"title": "Theirs", "head": "feature", "base": "main"})["number"]


def say(text, number=1):
    return GitHub.connect(LOCAL).upsert_comment(number, MARKER, text)


def bodies(hub):
    return [comment["body"].removeprefix(f"{MARKER}\n") for comment in hub.comments]


@pytest.mark.parametrize("login", ACCOUNTS)
def test_one_comment_is_written_only_when_it_differs(hub, pull, login):
    hub.login = login
    assert say("One") == say(f"{MARKER}\nOne") == say("Two") == hub.comments[0]["html_url"]
    assert bodies(hub) == ["Two"]
    assert [verb for verb, _ in hub.writes] == ["POST", "PATCH"]


@pytest.mark.parametrize("login", ACCOUNTS)
def test_ours_is_found_on_any_page_and_no_other_is_touched(hub, pull, login):
    hub.login = login
    for other in [*{*ACCOUNTS, None} - {login}] * 70:
        hub.comment(pull, f"{MARKER}\nTheirs", other)
    hub.comment(pull, f"> {MARKER}\n> A quotation", login)
    hub.create({"title": "Another", "head": "another", "base": "main"})
    say("Elsewhere", 2)
    before, github = bodies(hub), GitHub.connect(LOCAL)
    assert (github.has_comment(1, MARKER), github.has_comment(2, MARKER)) == (False, True)
    assert say("One") == say("Two")
    assert bodies(hub) == [*before, "Two"]


def test_a_lost_reply_leaves_one_comment(hub, pull):
    hub.lost_replies = 1
    assert say("One") == hub.comments[0]["html_url"]
    assert bodies(hub) == ["One"]
    assert [verb for verb, _ in hub.writes] == ["POST", "POST", "DELETE"]


def test_of_two_racing_runs_the_first_comment_stays(hub, pull, monkeypatch):
    add = hub.comment
    monkeypatch.setattr(
        hub, "comment", lambda n, text, by: add(n, f"{MARKER}\nRival", by) and add(n, text, by)
    )
    assert say("Ours").endswith("-1001")
    assert bodies(hub) == ["Ours"]


def test_the_next_run_clears_a_double_even_if_another_does_so_too(hub, pull):
    for _ in range(3):
        hub.comment(pull, f"{MARKER}\nOld", hub.login)
    hub.lost_replies = 1  # the retry of a deletion finds the comment gone
    say("Old")
    assert bodies(hub) == ["Old"]


@pytest.mark.parametrize("login", ACCOUNTS[:2])
def test_a_bot_keeps_one_comment_without_graphql(hub, pull, monkeypatch, login):
    hub.login = login
    monkeypatch.setattr("tests.fakes.github.VIEWER", None)
    assert say("One") == say("Two")
    assert bodies(hub) == ["Two"]


def test_a_long_comment_is_cut_and_still_found(hub, pull):
    assert say("🙂" * MAX_BODY) == say("🙂" * MAX_BODY)
    assert len(hub.writes) == 1


def test_a_read_only_token_is_told_from_a_rate_limit(hub, pull):
    hub.read_only = True
    with pytest.raises(ReadOnlyError, match="pull-requests: write"):
        say("One")
    hub.refusals["GET"] = Refusal(403, "You have hit a rate limit")
    with pytest.raises(ViewvaultError, match="later") as raised:
        say("One")
    assert not isinstance(raised.value, ReadOnlyError)


@pytest.mark.parametrize(
    ("event", "number"),
    [
        ({"pull_request": {"number": 7}}, 7),
        ({"issue": {"number": 7, "pull_request": {}}}, 7),
        ({"issue": {"number": 7}}, None),
        ({"ref": "refs/heads/main"}, None),
        ([], None),
    ],
)
def test_the_event_names_the_pull_request(tmp_path, event, number):
    (tmp_path / "event.json").write_text(json.dumps(event))
    os.environ.update(GITHUB_ACTIONS="true", GITHUB_EVENT_PATH=str(tmp_path / "event.json"))
    assert actions.pull_request_number() == number


@pytest.mark.skipif(not OPENAPI, reason="set OPENAPI_OF_GITHUB to the description's path")
def test_the_client_and_the_fake_follow_githubs_description(hub, pull):
    hub.comment(pull, "By a deleted account", None)
    for hub.login in ACCOUNTS:
        hub.lost_replies = 1
        say("One")
        say("Two")
    propose()
    propose("New")
    GitHub.connect(LOCAL).close_pull("export", "main")
    hub.read_only, hub.login = True, "grace"
    with pytest.raises(ReadOnlyError):
        say("Three")

    description = Description(OPENAPI)
    rest = [exchange for exchange in hub.exchanges if exchange[1] != "/graphql"]
    assert {description.check(*exchange) for exchange in rest} == {
        "users/get-authenticated",
        *(f"issues/{verb}-comment" for verb in ("create", "update", "delete")),
        "issues/list-comments",
        *(f"pulls/{verb}" for verb in ("list", "create", "update")),
    }
    *request, status, reply = next(exchange for exchange in rest if exchange[4] == 201)
    with pytest.raises(Exception, match="not of type 'integer'"):  # the check can fail
        description.check(*request, status, reply | {"id": "1"})
