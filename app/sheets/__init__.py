"""Sheets that go out to a vendor or to a spreadsheet, and the labels that come back in them."""
