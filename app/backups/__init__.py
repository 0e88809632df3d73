"""Backups, restores and the move to PostgreSQL: rows copied through one kind of file."""
