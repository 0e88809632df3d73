"""How many labels a decision will take."""
