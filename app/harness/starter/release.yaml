version: 1
confidence_level: 0.95
rules:
  # Passes only if the whole interval lies at or above the minimum.
  - {id: routing, metric: routed, min: 0.75, max_missing_fraction: 0.05}
