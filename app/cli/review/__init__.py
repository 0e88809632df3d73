"""Labelling a local sample, in the terminal or a spreadsheet."""
