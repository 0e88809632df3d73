"""What the harness leaves behind: a diagnosis, and a run that its budget stopped."""

from secondread.app.demo.release import OLD
from secondread.app.demo.stage import Stage
from secondread.app.harness.diagnosis import ASSUMPTIONS, Rerun, classify
from secondread.app.models import RunState
from secondread.app.runs import executions
from secondread.app.runs.diagnoses import add_diagnosis
from secondread.app.runs.diagnosis_report import Factor, Finding, Report
from secondread.app.runs.stored_cases import answers_of

# Made-up reruns, as (control, with the gold passages), each with its weight.
RERUNS = {
    (Rerun(False, Factor.NOT_RETRIEVED), Rerun(True)): 4,
    (Rerun(False, Factor.RANKED_OUT), Rerun(True)): 9,
    (Rerun(False, Factor.LOST_IN_ASSEMBLY), Rerun(True)): 2,
    (Rerun(False), Rerun(False)): 3,
    (Rerun(True), Rerun(True)): 1,
    (Rerun(False), Rerun(None, error="Stopped after the time-out of 30 s")): 1,
}


def add(stage: Stage) -> None:
    _diagnosis(stage)
    _unfinished_run(stage)


def _diagnosis(stage: Stage) -> None:
    run = stage.runs[OLD]
    findings = []
    for case in answers_of(stage.session, run, 0, "correct").cases:
        [(control, changed)] = stage.random.choices(list(RERUNS), list(RERUNS.values()))
        factor, note = classify(control, changed)
        passed = {"control": control.passed, "intervention": changed.passed}
        findings.append(Finding(case_id=case.id, factor=factor, note=note, **passed))
    report = Report(
        criterion="correct",
        intervention="gold-context",
        change="their gold passages as the context",
        left_out=run.error_count,
        assumptions=[*ASSUMPTIONS, "In this demo the reruns are synthetic."],
        findings=findings,
    )
    add_diagnosis(stage.session, run, report)


def _unfinished_run(stage: Stage) -> None:
    earlier = answers_of(stage.session, stage.runs[OLD], 0, None)
    plan = executions.Plan(
        run="nightly-trial",
        source="demo",
        cases=len(earlier.cases),
        criteria=[criterion.planned() for criterion in earlier.run.criteria],
    )
    execution = executions.begin(stage.session, stage.project, plan, stage.owner).execution
    executions.append(stage.session, execution, 0, earlier.cases[:240])
    executions.finish(stage.session, execution, RunState.PARTIAL)
