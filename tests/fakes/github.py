"""The pull request endpoints of GitHub's REST API, strictly, on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

MAX_BODY = 65_536
CREATE_FIELDS = {"title", "head", "head_repo", "base", "body", "maintainer_can_modify", "draft"}
UPDATE_FIELDS = {"title", "body", "state", "base", "maintainer_can_modify"}


class Refusal(Exception):
    def __init__(self, status, message, *errors):
        self.status = status
        self.reply = {"message": message} | ({"errors": errors} if errors else {})


def invalid(**error):
    return Refusal(422, "Validation Failed", {"resource": "PullRequest", "code": "custom"} | error)


class FakeGitHub:
    """One repository. `pulls` holds its pull requests as the API shows them, oldest first."""

    def __init__(self, repository="acme/views"):
        self.repository, self.token = repository, "fake-token"
        self.pulls = []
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
        return [request for request in self.requests if request[0] != "GET"]

    def answer(self, verb, path, params, body, authorization):
        """Return the status, the reply and its extra headers."""
        self.requests.append((verb, path))
        if authorization not in (f"token {self.token}", f"Bearer {self.token}"):
            raise Refusal(401, "Bad credentials")
        if verb in self.refusals:
            raise self.refusals[verb]
        match = re.fullmatch(rf"/repos/{re.escape(self.repository)}/pulls(?:/(\d+))?", path, re.I)
        if match and not match[1]:
            if verb == "GET":
                return 200, *self.page(path, params)
            if verb == "POST":
                return 201, self.create(body), {}
        elif match and 0 < int(match[1]) <= len(self.pulls):
            pull = self.pulls[int(match[1]) - 1]
            if verb in ("GET", "PATCH"):
                return 200, self.update(pull, body), {}
        raise Refusal(404, "Not Found")

    def page(self, path, params):
        head = params.get("head", "")
        found = [
            pull
            for pull in reversed(self.pulls)
            if params.get("state", "open") in ("all", pull["state"])
            and params.get("base") in (None, pull["base"]["ref"])
            and (":" not in head or head == pull["head"]["label"])
        ]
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
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = url.path, dict(parse_qsl(url.query)), body, self.headers.get("Authorization")
        try:
            status, reply, headers = self.server.hub.answer(self.command, *request)
        except Refusal as refusal:
            status, reply, headers = refusal.status, refusal.reply, {}
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass
