"""Times load-drive on one large CSV, in a terminal, and takes its peak memory:

python -m benchmarks.drive [--megabytes N] [--program PATH]
"""

import argparse
import json
import os
import pty
import subprocess
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.rig import OURS, install
from tests.fakes.drive import FakeDrive

HEADER = b"id,customer,city,quantity,total,day,paid,note\n"
SCHEMA = {"quantity": "INT64", "total": "NUMERIC", "day": "DATE", "paid": "BOOL"}


def orders(megabytes: int) -> bytes:
    block = "".join(
        f'{n:08},"Customer {n % 977}, Ltd",İzmir,{n % 40},{n % 9000}.{n % 100:02},'
        f"2026-09-{n % 28 + 1:02},true,Leave it with the neighbour at number {n % 200}\n"
        for n in range(10_000)
    ).encode()
    return b"".join([HEADER, *[block] * -(-megabytes * 10**6 // len(block))])


class Sink(BaseHTTPRequestHandler):
    """A BigQuery that counts the rows of an upload and keeps none. The yardstick keeps them all."""

    protocol_version, rows, job = "HTTP/1.1", 0, b""

    def do_GET(self) -> None:
        if "/jobs/" in self.path:
            self.reply(200, Sink.job)
        else:
            self.reply(404 if "/tables/" in self.path else 200, b'{"location": "US"}')

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        Sink.job = json.dumps(json.loads(body) | {"status": {"state": "DONE"}}).encode()
        self.reply(200, body, Location=f"http://{self.headers['Host']}/upload")

    def do_PUT(self) -> None:
        Sink.rows += self.rfile.read(int(self.headers["Content-Length"])).count(b"\n")
        span, total = self.headers["Content-Range"].split("/")
        last = span.rpartition("-")[2]
        if total == "*" or (last.isdigit() and int(last) + 1 < int(total)):
            self.reply(308, b"", Range=f"bytes=0-{last}")
        else:
            self.reply(200, Sink.job)

    def reply(self, status: int, body: bytes, **headers: str) -> None:
        self.send_response(status)
        for key, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def in_terminal(command: list[str | Path], variables: dict[str, str]) -> bytes:
    """Return what the command drew."""
    ours, theirs = pty.openpty()
    environment = os.environ | variables | {"TERM": "xterm"}
    with subprocess.Popen(command, stderr=theirs, stdout=theirs, env=environment) as process:
        os.close(theirs)
        drawn = b""
        with suppress(OSError):  # how a terminal says that the other end has closed
            while chunk := os.read(ours, 2**16):
                drawn += chunk
    assert process.returncode == 0, drawn[-2000:].decode(errors="replace")
    return drawn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--program", help="A viewvault to time, instead of a fresh install.")
    options = parser.parse_args()
    if not options.program:
        install()
    content = orders(options.megabytes)
    with (
        FakeDrive() as drive,
        ThreadingHTTPServer(("127.0.0.1", 0), Sink) as sink,
        tempfile.TemporaryDirectory() as scratch,
    ):
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        drive.add("orders_20260912.csv", folder := drive.add_folder("Drop", shared=True), content)
        feed = {"load_table": "bench.raw.orders", "file_name": "orders", "folder": folder}
        config, usage = Path(scratch, "feed.yml"), Path(scratch, "usage")
        config.write_text(json.dumps(feed | {"schema": SCHEMA}))
        program = options.program or OURS / "bin/viewvault"
        drawn = in_terminal(
            ["time", "-f", "%e %U %M", "-qo", usage, program, "load-drive", config, "20260912"],
            {
                "DRIVE_EMULATOR_HOST": drive.url,
                "BIGQUERY_EMULATOR_HOST": f"http://127.0.0.1:{sink.server_port}",
            },
        )
        seconds, cpu, kilobytes = map(float, usage.read_text().split())
        sink.shutdown()
    assert Sink.rows == content.count(b"\n") - 1
    bars = [label for label in ("Downloading", "Reading", "Uploading") if label.encode() in drawn]
    print(
        f"{len(content) / 10**6:,.0f} MB, {Sink.rows:,} rows: {seconds:.0f} s ({cpu:.0f} s CPU), "
        f"peak {kilobytes * 1024 / 10**6:.0f} MB; progress bars: {', '.join(bars) or 'none'}"
    )


if __name__ == "__main__":
    main()
