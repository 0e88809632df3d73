"""A run's criteria, split by a field of its metadata. No rule is needed."""
