"""From evidence to a decision, and what to do next."""
