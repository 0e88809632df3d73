"""A new version of the judge on answers that people have labelled already."""

from dataclasses import replace

from secondread.app.demo.release import OLD
from secondread.app.demo.stage import Stage
from secondread.app.files.records import ScoreRecord
from secondread.app.runs.stored_cases import answers_of

REJUDGED = f"{OLD}-rejudged"


def add(stage: Stage) -> None:
    cases = []
    for case in answers_of(stage.session, stage.runs[OLD], 0, None).cases:
        scores = dict(case.scores)
        if case.id in stage.truth[OLD]:
            passes = stage.random.random() < (0.95 if stage.truth[OLD][case.id] else 0.08)
            reason = f"{'Every' if passes else 'Not every'} figure in it matches the policy."
            scores["correct"] = ScoreRecord(passes, "policy-judge", "3", reason)
        cases.append(replace(case, scores=scores))
    stage.truth[REJUDGED] = stage.truth[OLD]
    stage.store_tickets(REJUDGED, cases)
