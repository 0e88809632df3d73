"""Limits that pages, the API and commands share."""

from datetime import timedelta

# Ids and counts are 32-bit columns, and PostgreSQL fails on a larger number even in a comparison.
LARGEST_INTEGER = 2**31 - 1
MAX_JSON_BYTES = 50_000_000
UNDO_WINDOW = timedelta(seconds=60)
