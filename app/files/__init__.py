"""Bytes to rows and back: tables, run files and other tools' exports."""
