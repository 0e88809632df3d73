"""Email: what each message says, and how it leaves."""
