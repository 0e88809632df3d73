"""The web app, the command line and the rules that they share."""
