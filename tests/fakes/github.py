"""The pull request and comment endpoints of GitHub's REST API, strictly, on loopback."""

import copy
import itertools
import json
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

MAX_BODY = 65_536
ACTIONS_BOT = "github-actions[bot]"
NOW = "2026-01-01T00:00:00Z"
CREATE_FIELDS = {"title", "head", "head_repo", "base", "body", "maintainer_can_modify", "draft"}
UPDATE_FIELDS = {"title", "body", "state", "base", "maintainer_can_modify"}
VIEWER = ["viewer", "login"]
USER_LINKS = (
    *("avatar", "html", "followers", "following", "gists", "starred", "subscriptions"),
    *("organizations", "repos", "events", "received_events"),
)


class Refusal(Exception):
    def __init__(self, status, message, *errors):
        self.status = status
        self.reply = {"message": message, "documentation_url": "https://docs.github.com/rest"}
        self.reply |= {"errors": errors} if errors else {}


def invalid(**error):
    return Refusal(422, "Validation Failed", {"resource": "PullRequest", "code": "custom"} | error)


def is_write(verb, path):
    return verb != "GET" and path != "/graphql"


def one(items, key, value):
    for item in items:
        if str(item[key]) == str(value):
            return item
    raise Refusal(404, "Not Found")


def comment_text(fields):
    if fields.keys() != {"body"} or not fields["body"].strip():
        raise invalid(resource="IssueComment", code="invalid", field="body")
    if len(fields["body"]) > MAX_BODY:
        message = f"Body is too long (maximum is {MAX_BODY} characters)"
        raise invalid(resource="IssueComment", message=message)
    return fields["body"]


def forbidden():
    return Refusal(403, "Resource not accessible by integration")


class FakeGitHub:
    """One repository. `pulls` and `comments` are as the API shows them, oldest first."""

    def __init__(self, repository="acme/views"):
        self.repository, self.token = repository, "fake-token"
        self.login = ACTIONS_BOT  # whose token it is
        self.read_only = False  # as on a pull request from a fork
        self.lost_replies = 0  # so many writes take effect, and then the connection drops
        self.pulls, self.comments = [], []
        self.exchanges = []  # (verb, path, parameters, body, status, reply)
        self._ids = itertools.count(1001)
        self.requests = []  # (verb, path)
        self.refusals = {}  # verb -> the Refusal that it always gets
        self._http = HTTPServer(("127.0.0.1", 0), _Handler)
        self._http.hub = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.env = {
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": repository,
            "GITHUB_TOKEN": self.token,
        }

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    @property
    def writes(self):
        return [request for request in self.requests if is_write(*request)]

    def answer(self, verb, path, params, body, authorization):
        """Return the status, the reply and its extra headers."""
        self.requests.append((verb, path))
        if authorization not in (f"token {self.token}", f"Bearer {self.token}"):
            raise Refusal(401, "Bad credentials")
        if verb in self.refusals:
            raise self.refusals[verb]
        if self.read_only and is_write(verb, path):
            raise forbidden()
        inside = re.sub(rf"(?i)^/repos/{re.escape(self.repository)}/", "repo/", path)
        match verb, *inside.split("/"):
            case "GET", "", "user":
                if self.login.endswith("[bot]"):
                    raise forbidden()
                return 200, self.profile(), {}
            case "POST", "", "graphql" if re.findall(r"\w+", body["query"])[1:] == VIEWER:
                return 200, {"data": {"viewer": {"login": self.login}}}, {}
            case "GET", "repo", "pulls":
                return 200, *self.page(path, params, self.find_pulls(params))
            case "POST", "repo", "pulls":
                return 201, self.create(body), {}
            case "GET" | "PATCH", "repo", "pulls", number:
                return 200, self.update(one(self.pulls, "number", number), body), {}
            case "GET", "repo", "issues", number, "comments":
                issue = one(self.pulls, "number", number)["issue_url"]
                found = [comment for comment in self.comments if comment["issue_url"] == issue]
                return 200, *self.page(path, params, found)
            case "POST", "repo", "issues", number, "comments":
                return 201, self.comment(number, comment_text(body), self.login), {}
            # As on GitHub, a token that can write may change anyone's comment.
            case "PATCH", "repo", "issues", "comments", id_:
                comment = one(self.comments, "id", id_)
                comment["body"] = comment_text(body)
                return 200, comment, {}
            case "DELETE", "repo", "issues", "comments", id_:
                self.comments.remove(one(self.comments, "id", id_))
                return 204, None, {}
        raise Refusal(404, "Not Found")

    def comment(self, number, body, login):
        """Add a comment by this account, or with None by a deleted one."""
        pull, id_ = one(self.pulls, "number", number), next(self._ids)
        comment = {
            "id": id_,
            "node_id": f"IC_{id_}",
            "url": f"{self.url}/repos/{self.repository}/issues/comments/{id_}",
            "html_url": f"{pull['html_url']}#issuecomment-{id_}",
            "issue_url": pull["issue_url"],
            "body": body,
            "user": login and self.user(login),
            "author_association": "NONE",
            "created_at": NOW,
            "updated_at": NOW,
        }
        self.comments.append(comment)
        return comment

    def user(self, login):
        url = f"{self.url}/users/{quote(login)}"
        return {f"{link}_url": f"{url}/{link}" for link in USER_LINKS} | {
            "login": login,
            "id": zlib.crc32(login.encode()),
            "node_id": f"U_{login}",
            "url": url,
            "gravatar_id": "",
            "type": "Bot" if login.endswith("[bot]") else "User",
            "site_admin": False,
        }

    def profile(self):
        return (
            self.user(self.login)
            | dict.fromkeys(["name", "company", "blog", "location", "email", "hireable", "bio"])
            | dict.fromkeys(["public_repos", "public_gists", "followers", "following"], 0)
            | dict.fromkeys(["created_at", "updated_at"], NOW)
        )

    def find_pulls(self, params):
        head = params.get("head", "")
        return [
            pull
            for pull in reversed(self.pulls)
            if params.get("state", "open") in ("all", pull["state"])
            and params.get("base") in (None, pull["base"]["ref"])
            and (":" not in head or head == pull["head"]["label"])
        ]

    def page(self, path, params, found):
        size, page = min(int(params.get("per_page", 30)), 100), int(params.get("page", 1))
        following = f'<{self.url}{path}?{urlencode(params | {"page": page + 1})}>; rel="next"'
        headers = {"Link": following} if page * size < len(found) else {}
        return found[(page - 1) * size : page * size], headers

    def create(self, fields):
        for name in ("title", "head", "base"):
            if not fields.get(name):
                raise invalid(code="missing_field", field=name)
        head, base = self.branch(fields["head"]), self.branch(fields["base"])
        if head == base:
            raise invalid(message=f"No commits between {base['ref']} and {head['ref']}")
        if any((p["state"], p["head"], p["base"]) == ("open", head, base) for p in self.pulls):
            raise invalid(message=f"A pull request already exists for {head['label']}.")
        number = len(self.pulls) + 1
        pull = {
            "number": number,
            "url": f"{self.url}/repos/{self.repository}/pulls/{number}",
            "html_url": f"{self.url}/{self.repository}/pull/{number}",
            "issue_url": f"{self.url}/repos/{self.repository}/issues/{number}",
            "state": "open",
            "head": head,
            "base": base,
            "body": None,
        }
        self.pulls.append(self.update(pull, fields, CREATE_FIELDS))
        return pull

    def update(self, pull, fields, allowed=UPDATE_FIELDS):
        if unknown := fields.keys() - allowed:
            raise invalid(code="invalid", field=min(unknown))
        if fields.get("state", "open") not in ("open", "closed"):
            raise invalid(code="invalid", field="state")
        for name, limit in ("title", 256), ("body", MAX_BODY):
            if len(fields.get(name) or "") > limit:
                raise invalid(message=f"{name} is too long (maximum is {limit} characters)")
        pull |= {
            name: fields[name] or None for name in ("title", "body", "state") if name in fields
        }
        if "base" in fields:
            pull["base"] = self.branch(fields["base"])
        return pull

    def branch(self, name):
        owner, _, ref = name.rpartition(":")
        return {"ref": ref, "label": f"{owner or self.repository.partition('/')[0]}:{ref}"}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        hub, url = self.server.hub, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = url.path, dict(parse_qsl(url.query)), body, self.headers.get("Authorization")
        try:
            status, reply, headers = hub.answer(self.command, *request)
        except Refusal as refusal:
            status, reply, headers = refusal.status, refusal.reply, {}
        hub.exchanges.append((self.command, *request[:3], status, copy.deepcopy(reply)))
        if hub.lost_replies and is_write(self.command, url.path):
            hub.lost_replies -= 1
            return
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if reply is None else json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass
