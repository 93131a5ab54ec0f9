"""Times `--help`, and what the Action adds to a job under act: python -m benchmarks.startup"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

from benchmarks.rig import OURS, install
from tests.fakes.runner import USES, Runner


def time_help() -> float:
    started = time.monotonic()
    subprocess.run([OURS / "bin/viewvault", "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - started


def time_job(step: dict) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "checkout").mkdir()
        job = {
            "runs-on": "ubuntu-latest",
            "env": {"UV_CACHE_DIR": f"{name}/empty"},
            "steps": [{"run": "git init"}, step],
        }
        (folder / "job.yml").write_text(yaml.safe_dump({"on": "push", "jobs": {"job": job}}))
        runner, started = Runner(folder), time.monotonic()
        done = runner.run(folder / "job.yml", folder / "checkout", "--secret=GITHUB_TOKEN=none")
        assert done.returncode == 0, done.stdout[-3000:]
        return time.monotonic() - started


def main() -> None:
    install()
    print(f"--help: {statistics.median(time_help() for _ in range(11)):.3f} s")
    with_action, without = (
        statistics.median(time_job(step) for _ in range(3))
        for step in ({"uses": USES, "with": {"command": "fmt --check"}}, {"run": "true"})
    )
    print(f"The Action, with an empty uv cache, adds {with_action - without:.1f} s")


if __name__ == "__main__":
    main()
