"""Pages for importing and reading runs."""
