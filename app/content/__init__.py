"""A case's content, which is text, JSON or chat messages, as people read it."""
