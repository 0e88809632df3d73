"""Two runs side by side, for people to read. `gate` decides on them."""
