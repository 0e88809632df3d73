"""How far reviewers agree, with each other and with keys. It decides nothing."""
