"""Renaming and deleting runs and projects, erasing a text, and anonymising an account."""
