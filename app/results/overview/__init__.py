"""A project at a glance: each run's stored decision, and each rule over the runs."""
