"""Commands that execute users' code."""
