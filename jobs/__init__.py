"""The worker and its tasks: emails, webhooks, statistics and long requests."""
