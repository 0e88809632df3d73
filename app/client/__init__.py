"""`secondread.Client`, which commands use for --server. It loads no database or statistics."""
