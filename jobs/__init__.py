"""The worker and its tasks: emails and statistics."""
