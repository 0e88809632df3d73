"""Labels to case values to statistics to one decision, which pages, API and commands all read."""
