"""Queues that run until decided: what their samples need, and growing or stopping them."""
