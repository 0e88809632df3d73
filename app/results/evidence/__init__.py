"""What a decision is read from: samples and scores, as plain data."""
