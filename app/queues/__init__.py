"""Queues: what they ask, which cases they hold, and who reviews them."""
