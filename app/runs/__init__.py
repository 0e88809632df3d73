"""Runs: storing them, finding them, and pairing two."""
