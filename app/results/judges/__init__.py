"""What is known of a judge, for people to read. `gate` decides whether it counts."""
