"""Pages on the server itself: its health, mail and quota."""
