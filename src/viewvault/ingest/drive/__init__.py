"""Loads dated files from a Google Drive folder, each into its own day of a table."""
