"""Tries viewvault on a local BigQuery emulator, with no Google account."""
