"""What every benchmark needs: viewvault and its peers as users install them, and a stopwatch."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.yardstick import Server, Warehouse, peers, populate

ROOT = Path(__file__).parent.parent
OURS, PEERS = ROOT / ".tools" / "base", ROOT / ".tools" / "peers"


def install() -> None:
    """The development environment would not do: Google's client imports pyarrow if it is there."""

    def pip(environment: Path, *arguments: str) -> None:
        if not environment.exists():
            subprocess.run(["uv", "venv", "-q", environment], check=True)
        command = ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", environment]
        subprocess.run([*command, *arguments], check=True, cwd=ROOT)

    pip(OURS, "--exact", "-r", "requirements/action.txt")
    pip(OURS, "--no-deps", "--reinstall", ".")
    pip(PEERS, "dataform-view-migrator==0.1.6", "docopt")
    pip(PEERS, "--no-deps", "bqup==0.0.14")


@dataclass
class Run:
    seconds: float
    megabytes: float
    queries: int
    output: bytes


@dataclass
class Bench:
    server: Server
    folder: Path

    @property
    def views(self) -> list[dict]:
        tables = self.server.api.store.tables.values()
        return [table for dataset in tables for table in dataset.values() if "view" in table]

    def git(self, *arguments: str) -> None:
        identity = "-c", "user.name=Bench", "-c", "user.email=bench@example.com"
        subprocess.run(["git", *identity, *arguments], cwd=self.folder / "ours", check=True)

    def viewvault(self, *arguments: str) -> Run:
        """Time one whole process."""
        self._rest()
        with tempfile.NamedTemporaryFile("r") as memory:
            # Through `time`, because a child of this large process would inherit its peak.
            command = ["time", "-f", "%M", "-qo", memory.name, OURS / "bin/viewvault", *arguments]
            variables = {
                "BIGQUERY_EMULATOR_HOST": self.server.url,
                "VIEWVAULT_PROJECT": peers.PROJECT,
            }
            started = time.monotonic()
            done = subprocess.run(
                command, cwd=self.folder / "ours", env=os.environ | variables, capture_output=True
            )
            seconds = time.monotonic() - started
            assert done.returncode in (0, 3), done.stderr.decode()
            queries = self.server.calls["jobs.query"] + self.server.calls["jobs.insert"]
            return Run(seconds, int(memory.read()) / 1000, queries, done.stdout)

    def peer(self, peer: tuple[str, ...]) -> float:
        self._rest()
        return peers.run_peer(str(PEERS / "bin/python"), peer, self.server, self.folder)

    def _rest(self) -> None:
        """Let the quotas refill and the server catch up, so that neither is timed."""
        self.server.api.sql.refresh()
        self.server.calls.clear()
        time.sleep(1)


@contextmanager
def bench(views: int, seed: int) -> Iterator[Bench]:
    warehouse = Warehouse()
    populate(warehouse, peers.PROJECT, views, seed)
    with Server(warehouse) as server, tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", Path(folder, "ours")], check=True)
        yield Bench(server, Path(folder))


def report(work: str, run: Run, peer: str = "", peer_seconds: float = 0) -> None:
    beside = f"{peer} {peer_seconds:.1f} s | {peer_seconds / run.seconds:.2f}x" if peer else " | "
    ours = f"{run.seconds:.2f} s | {run.megabytes:.0f} MB | {run.queries}"
    print(f"| {work} | {ours} | {beside} |", flush=True)
