"""Pages of decisions, comparisons, judges and agreement."""
