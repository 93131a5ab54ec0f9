"""Holds the fake's requests and replies against GitHub's OpenAPI description."""

import json
import re
from pathlib import Path

from jsonschema import Draft4Validator, validators

# The fake's pull requests have only the fields that we read. All else must be complete.
_PARTIAL = validators.extend(Draft4Validator, {"required": lambda *_: ()})


def _allow_null(schema):
    """Say OpenAPI 3.0's `nullable` in JSON Schema."""
    return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") is True else schema


class Description:
    def __init__(self, path):
        self._document = json.loads(Path(path).read_bytes(), object_hook=_allow_null)

    def check(self, verb, path, parameters, body, status, reply):
        """Return the operation's id, or raise if the description does not allow the exchange."""
        operation = self._operation(verb.lower(), path)
        known = {p["name"]: p for p in map(self._follow, operation.get("parameters", []))}
        for name, text in parameters.items():
            self._validate(int(text) if text.isdigit() else text, known[name]["schema"])
        if body or "requestBody" in operation:
            schema = self._schema(operation["requestBody"])
            assert body.keys() <= schema["properties"].keys()
            self._validate(body, schema)
        response = self._follow(operation["responses"][str(status)])
        if "content" in response:
            partial = "/pulls" in path and status < 300
            self._validate(reply, self._schema(response), _PARTIAL if partial else Draft4Validator)
        else:
            assert reply is None
        return operation["operationId"]

    def _operation(self, verb, path):
        for template, operations in self._document["paths"].items():
            pattern = re.sub(r"{[\w-]+}", "[^/]+", re.sub(r"{\w+_(id|number)}", "[0-9]+", template))
            if verb in operations and re.fullmatch(pattern, path):
                return operations[verb]
        raise LookupError(f"GitHub has no {verb} {path}")

    def _follow(self, node):
        if "$ref" not in node:
            return node
        *_, kind, name = node["$ref"].split("/")
        return self._document["components"][kind][name]

    def _schema(self, message):
        return message["content"]["application/json"]["schema"]

    def _validate(self, value, schema, validator=Draft4Validator):
        validator(schema | {"components": self._document["components"]}).validate(value)
