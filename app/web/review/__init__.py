"""Pages on which people label and resolve cases."""
