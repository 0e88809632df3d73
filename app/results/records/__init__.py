"""The decision record: all that a decision was read from, so that anyone can replay it."""
