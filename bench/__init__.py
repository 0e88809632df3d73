"""Benchmarks: each module's `run` yields rows that compare us with a peer in the same run."""
