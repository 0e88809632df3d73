"""Filling sheets in, as a vendor would."""

import csv
import subprocess
from pathlib import Path

from tests.support import servers


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows, columns=None):
    with Path(path).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


def filled(rows, value):
    """`value` is a text, or a function of the row."""
    return [{**row, "value": value(row) if callable(value) else value} for row in rows]


def saved_by_libreoffice(path, ending):
    folder = path.parent / "saved"
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    command = [servers.require("soffice"), profile, "--headless", "--convert-to", ending]
    if path.suffix == ".csv":
        # Commas, double quotes and UTF-8, as its import dialogue would offer.
        command.append("--infilter=CSV:44,34,76")
    subprocess.run([*command, "--outdir", folder, path], check=True, capture_output=True)
    return folder / f"{path.stem}.{ending}"


def number_of_row(row):
    return int(row["case_id"][1:])
