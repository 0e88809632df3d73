"""What every page and API route relies on."""
