"""A renamed run that is safe to delete, with a customer's address to erase."""

from secondread.app.demo.stage import Stage
from secondread.app.files.records import CaseRecord, RunRecord
from secondread.app.projects import add_project
from secondread.app.removal.renames import rename
from secondread.app.runs.store import store_run

CASES = [
    CaseRecord("mail-1", "Please write to kim@example.com.", "I have written to KIM@example.com."),
    CaseRecord("mail-2", "Where is my parcel?", "It arrives on Friday."),
]


def add(stage: Stage) -> None:
    project = add_project(stage.session, "scratch")
    run = store_run(stage.session, project, "inbox", RunRecord(CASES), source="demo")
    rename(stage.session, run, "delete me, or erase kim@example.com", stage.owner)
