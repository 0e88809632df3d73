"""Synthetic trials that the tests run in small and the benchmarks in full."""
