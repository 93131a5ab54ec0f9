"""`--help`, and what the Action adds to a job."""

from statistics import median

from benchmarks import report
from benchmarks.rig import REPEATS, Options, open_site


def run(options: Options) -> None:
    with open_site() as site:
        if "cli" in options.ways:
            site.time("--help", "--help", lambda output: "Commands:" in output, repeat=True)
        if "action" in options.ways:
            added, peak = [], 0
            for number in range(REPEATS):
                site.env["UV_CACHE_DIR"] = str(site.scratch / f"cache-{number}")
                job = site.action("--help")
                assert "Commands:" in job.output
                added.append(job.seconds - site.job({"run": "true"}).seconds)
                peak = max(peak, job.megabytes)
            report.row("overhead, empty uv cache", "", "action", median(added), peak)
