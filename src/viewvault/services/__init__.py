"""The only code that talks to the outside: BigQuery, git, GitHub and the Actions runner."""
