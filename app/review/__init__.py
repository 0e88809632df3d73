"""What admins do with an open queue: resolutions, keys, sheets, more rounds and closing."""
