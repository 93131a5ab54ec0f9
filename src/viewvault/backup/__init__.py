"""Table backups. BigQuery's jobs move the rows; none passes through this process."""
