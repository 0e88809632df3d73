"""A label's way through: serving a case, recording the label, and reading the case."""
