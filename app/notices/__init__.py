"""Telling admins of decisions, stops and splits, by email and through webhooks."""
