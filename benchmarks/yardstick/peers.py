"""Other tools, as scripts that run on the yardstick."""

PROJECT = "bench-proj"

# The peers build a default client, which would go looking for real credentials.
ANONYMOUS = f"""
import google.auth, google.auth.credentials
google.auth.default = lambda *a, **k: (google.auth.credentials.AnonymousCredentials(), "{PROJECT}")
"""
BQUP = "from bqup.main import main; main()", "-p", PROJECT, "-d", "out", "-f"
MIGRATOR = (
    "from dataform_view_migrator.cli import app; app()",
    *("migrate-views", "--source-project", PROJECT, "--location", "US"),
    *("--dest", ".", "--overwrite", "force", "--no-dry-run"),
)
# One job per view on 8 threads, as dbt deploys, from bqup's files. Order and start-up are free.
REPLACE_ALL = (
    """
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from google.cloud import bigquery
client = bigquery.Client()
statements = [path.read_text() for path in Path("out").rglob("*.sql")]
list(ThreadPoolExecutor(8).map(client.query_and_wait, statements))
""",
)
