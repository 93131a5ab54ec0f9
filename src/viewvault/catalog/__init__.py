"""Every table, view and routine, with its columns, sources and dependants."""
