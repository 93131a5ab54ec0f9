"""Google's two ways to send a file with a request: multipart and resumable."""

import json
import uuid
from email.message import Message

from .warehouse import ApiError, Json

SINGLE_REQUEST = "Only an upload whose data comes in one request is modelled."


def split_multipart(headers: Message, raw: bytes) -> tuple[Json, bytes]:
    _, *parts, _ = (b"\r\n" + raw).split(f"\r\n--{headers.get_boundary()}".encode())
    metadata, media = (part.partition(b"\r\n\r\n")[2] for part in parts)
    return json.loads(metadata), media


class Sessions:
    """A resumable upload's first request is kept until its data comes."""

    def __init__(self) -> None:
        self._bodies: dict[str, Json] = {}

    def open(self, body: Json) -> str:
        self._bodies[id_ := uuid.uuid4().hex] = body
        return id_

    def body(self, id_: str, headers: Message) -> Json:
        if not headers["Content-Range"].startswith("bytes 0-") or "*" in headers["Content-Range"]:
            raise ApiError(400, "notImplemented", SINGLE_REQUEST)
        return self._bodies[id_]
