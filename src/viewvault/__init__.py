"""Keep a BigQuery project's views in git, both ways."""
