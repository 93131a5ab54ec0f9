"""Time push beside dlt, and measure its memory: python -m benchmarks.push [DOCUMENTS]

The server here only counts what it is sent. Push's time is all of `extend`, with its upload;
dlt's is that of its extract and normalize steps.
"""

import gzip
import json
import os
import pty
import random
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.rig import OURS, ROOT, install

DLT = ROOT / ".tools" / "dlt"
TIMED = 20_000
_TIMING = """
import json, time
{setup}
documents = [json.loads(line) for line in open("timed.jsonl")]
start = time.process_time()
{work}
print(len(documents) / (time.process_time() - start))
"""
_TABLE = "import viewvault; table = viewvault.Dataset('push.yml').get_or_create_table()"
_PIPELINE = "import dlt; pipeline = dlt.pipeline('p', pipelines_dir='dlt', destination='bigquery')"
_DLT_WORK = """pipeline.extract(documents, table_name="t", loader_file_format="jsonl")
assert pipeline.normalize().row_counts["t"] == len(documents)"""


def order(number: int, rng: random.Random) -> dict:
    return {
        "id": number,
        "placed": f"2026-03-{rng.randint(1, 28):02}T09:00:00Z",
        "paid": rng.random() < 0.9,
        "total": round(rng.uniform(1, 500), 2),
        "coupon": rng.choice([None, "SPRING", 10]),
        "customer": {
            "name": f"Customer {rng.randrange(10**5)}",
            "address": {"city": rng.choice(["Oslo", "Zürich", "Lima"]), "zip": "01234"},
        },
        "tags": rng.sample(["gift", "rush", "new", "bulk"], rng.randint(0, 3)),
        "items": [
            {"sku": f"S{rng.randrange(999)}", "count": rng.randint(1, 5), "price": 9.5}
            for _ in range(rng.randint(1, 3))
        ],
    }


class Sink(BaseHTTPRequestHandler):
    table: dict
    job: dict
    rows: int

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply, headers = 200, Sink.job, {}
        if self.command == "PUT":
            Sink.rows += body.count(b"\n")
            sent, _, size = self.headers["Content-Range"].partition("-")[2].partition("/")
            if size != str(int(sent) + 1):
                status, headers = 308, {"Range": f"bytes=0-{sent}"}
        elif "uploadType" in self.path:
            Sink.job = json.loads(body) | {"status": {"state": "DONE"}}
            headers = {"Location": f"http://{self.headers['Host']}/upload"}
        elif "/tables" in self.path:
            reply = Sink.table = Sink.table | json.loads(body or "{}")
            status = 200 if "schema" in reply else 404
        elif "/datasets" in self.path:
            reply = {"location": "US"}
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = do_PUT = answer

    def log_message(self, *_: object) -> None:
        pass


def run(*command: object) -> tuple[str, bytes, float, float]:
    """Return its output, what it drew on its terminal, its seconds and its peak in megabytes."""
    Sink.table, Sink.job, Sink.rows = {"etag": "1"}, {}, 0
    screen, terminal = pty.openpty()
    timed = ["time", "-f", "%e %M", "-qo", "usage", *map(str, command)]
    with subprocess.Popen(timed, stdout=subprocess.PIPE, stderr=terminal, text=True) as process:
        os.close(terminal)
        drawn = b""
        with suppress(OSError):  # which is how a terminal ends
            while more := os.read(screen, 2**16):
                drawn += more
        output = process.communicate()[0]
    os.close(screen)
    assert process.returncode == 0, drawn.decode()[-2000:]
    seconds, kilobytes = map(float, Path("usage").read_text().split())
    return output, drawn, seconds, kilobytes / 1000


def measure(count: int) -> None:
    Path("push.yml").write_text("project: bench\ndataset: d\ntable: t\npartition: {field: placed}")
    rng = random.Random(1)
    lines = "".join(json.dumps(order(number, rng)) + "\n" for number in range(TIMED))
    Path("timed.jsonl").write_text(lines)
    Path("all.jsonl.gz").write_bytes(gzip.compress(lines.encode()) * (count // TIMED))

    timing = _TIMING.format(setup=_TABLE, work="table.extend(documents)")
    ours = float(run(OURS / "bin/python", "-c", timing)[0])
    assert Sink.rows == TIMED
    theirs = float(
        run(DLT / "bin/python", "-c", _TIMING.format(setup=_PIPELINE, work=_DLT_WORK))[0]
    )
    print(
        f"A CPU-second: {ours:,.0f} documents; dlt {theirs:,.0f}; {ours / theirs:.1f}x", flush=True
    )

    script = (
        f"import gzip, json; {_TABLE}; table.extend(map(json.loads, gzip.open('all.jsonl.gz')))"
    )
    for way, command in {
        "Command": [OURS / "bin/viewvault", "push", "push.yml", "all.jsonl.gz"],
        "Python": [OURS / "bin/python", "-c", script],
    }.items():
        _, drawn, seconds, megabytes = run(*command)
        assert Sink.rows == count // TIMED * TIMED
        bar = ", with a progress bar" * (b"Reading" in drawn)
        print(f"{way}: {Sink.rows:,} in {seconds:.0f} s and {megabytes:.0f} MB{bar}", flush=True)


def main() -> None:
    install()
    if not DLT.exists():
        subprocess.run(["uv", "venv", "-q", DLT], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "-p", DLT, "dlt[bigquery]"], check=True)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Sink) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.chdir(folder)
        os.environ.update(
            BIGQUERY_EMULATOR_HOST=f"127.0.0.1:{server.server_port}",
            RUNTIME__DLTHUB_TELEMETRY="false",
            DLT_DATA_DIR=folder,
            TERM="xterm",
        )
        measure(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)


if __name__ == "__main__":
    main()
