"""A run's stored diagnoses."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.models import Case, Diagnosis, Execution, Run
from secondread.app.runs import quota
from secondread.app.runs.diagnosis_report import Report

LINKED_CASES = 12


@dataclass(frozen=True)
class StoredDiagnosis:
    created_at: datetime
    report: Report
    # By id, for the first few cases of each group, which a page links to.
    positions: dict[str, int]


def charge_reruns(session: Session, run: Run, reruns: int) -> None:
    """A diagnosis executes cases too. They are counted before it starts."""
    quota.make_room(session, reruns)
    session.add(Execution(run=run, reserved=reruns, done=reruns, ended_at=clock.now()))


def add_diagnosis(session: Session, run: Run, report: Report) -> None:
    session.add(
        Diagnosis(
            run_id=run.id,
            criterion=report.criterion,
            intervention=report.intervention,
            report=report.model_dump(mode="json"),
        )
    )


def diagnoses_of(session: Session, run: Run) -> list[StoredDiagnosis]:
    """Newest first. They name failed cases, so they give away the judge's verdicts."""
    stored = select(Diagnosis).filter_by(run_id=run.id).order_by(Diagnosis.id.desc())
    return [_read(session, diagnosis) for diagnosis in session.scalars(stored)]


def _read(session: Session, diagnosis: Diagnosis) -> StoredDiagnosis:
    report = Report.model_validate(diagnosis.report)
    linked = [key for group in report.factors for key in group.case_ids[:LINKED_CASES]]
    found = select(Case.key, Case.position).filter_by(run_id=diagnosis.run_id)
    positions = session.execute(found.where(Case.key.in_(linked))).all()
    return StoredDiagnosis(diagnosis.created_at, report, {row[0]: row[1] for row in positions})
