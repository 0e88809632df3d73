"""Sheets that go out to be labelled, and come back."""
