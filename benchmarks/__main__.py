"""Runs every benchmark on a fresh seed: python -m benchmarks [--real FOLDER] [NAME]..."""

import argparse
import random
import subprocess
import sys


def suites(seed: str, real: str | None) -> dict[str, list[list[str]]]:
    sizes = "--views", "20", "--views", "1000", "--views", "10000"
    return {
        "startup": [[]],
        "definitions": [["--seed", seed, *sizes]],
        "formatting": [[real, "--glob", "view.sql"]] if real else [],
        "real": [[real]] if real else [],
        "backup": [[]],
        "sensor": [["speed", "100"], ["speed", "10000"], *([["lineage", real]] if real else [])],
        "catalog": [["--seed", seed, *sizes], ["--seed", seed, *sizes[2:4], "--quick", "--files"]],
        "page": [[]],
        "push": [[]],
        "drive": [["--megabytes", "1"], []],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(suites("", None)))
    parser.add_argument("--real", help="a folder of real view.sql files, as bigquery-etl's sql/")
    parser.add_argument("--seed", default=str(random.randrange(10**6)))
    options, failed = parser.parse_args(), False
    everything = suites(options.seed, options.real)
    for name in options.names or everything:
        for arguments in everything[name]:
            print(f"\n## {name} {' '.join(arguments)}", flush=True)
            command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
            failed |= subprocess.run(command).returncode != 0
    return failed


if __name__ == "__main__":
    sys.exit(main())
