"""Two versions side by side: a judge that marks the terse one down, and people who do not."""

from dataclasses import replace

from secondread.app.demo.release import NEXT, OLD
from secondread.app.demo.stage import Stage
from secondread.app.files.records import ScoreRecord
from secondread.app.results.policy.versions import save_policy
from secondread.app.runs.stored_cases import answers_of

TERSE = f"{OLD}-terse"
WARM = f"{NEXT}-warm"

POLICY = """\
version: 1
metrics:
  - {id: gain, type: human_difference, criterion: correct}
rules:
  - {id: more-often-right, metric: gain, kind: superiority}
  - {id: no-longer, metric: concise, kind: non_inferiority, margin: 0.03}
"""
TONE = "Would you be glad to get this reply? Judge the **tone** only, not the facts."


def add(stage: Stage) -> None:
    save_policy(stage.session, stage.project, "compare", POLICY, stage.owner)
    _terse_version(stage)
    _paired_verdicts(stage)
    _open_questions(stage)


def _terse_version(stage: Stage) -> None:
    """It mends most wrong answers, and the judge fails as many others for being curt."""
    old = answers_of(stage.session, stage.runs[OLD], 0, None).cases
    truth = stage.truth[TERSE] = {}
    cases = []
    for case in old:
        if case.id not in stage.truth[OLD]:
            cases.append(case)
            continue
        good = truth[case.id] = stage.truth[OLD][case.id] or stage.random.random() < 0.6
        output = case.expected if good else case.output.split(". ")[0].rstrip(".") + "."
        correct = case.scores["correct"]
        if good and stage.random.random() < 0.13:
            correct = replace(correct, value=False, reason="The answer is too curt to be helpful.")
        elif good:
            correct = replace(correct, value=True, reason="The answer follows the policy.")
        concise = ScoreRecord(len(output) <= 225, deterministic=True)
        cases.append(replace(case, output=output, scores={"correct": correct, "concise": concise}))
    stage.store_tickets(TERSE, cases)


def _paired_verdicts(stage: Stage) -> None:
    queue = stage.open(
        "Side by side",
        TERSE,
        baseline=OLD,
        question="paired_verdict",
        sample=200,
        reviewers=["ben", "chidi"],
        num_annotators_per_item=2,
    )
    before, after = stage.verdicts(OLD, slips=0.01), stage.verdicts(TERSE, slips=0.01)

    def note(case: str) -> str:
        alike = stage.truth[OLD][case] == stage.truth[TERSE][case]
        if not alike:
            return "Only the short one matches the policy."
        return "Short, but nothing in it is wrong." if stage.truth[OLD][case] else ""

    def verdicts(case: str) -> dict[str, str]:
        return {"baseline": before(case), "candidate": after(case)}

    stage.label(queue, "ben", verdicts)
    stage.label(queue, "chidi", verdicts, note=note)


def _open_questions(stage: Stage) -> None:
    """On runs that the demo's Owner is blind to already, so that they hide nothing more."""
    cases = list(answers_of(stage.session, stage.runs[NEXT], 0, None).cases)
    for case in cases:
        if case.output:
            case.output = f"Thanks for getting in touch!\n\n{case.output}"
            case.scores["concise"] = ScoreRecord(len(case.output) <= 225, deterministic=True)
    stage.store_tickets(WARM, cases)
    asked = {"criterion": "tone", "rubric": TONE, "sample": 30, "reviewers": ["demo", "ben"]}
    stage.open("Tone, from 1 to 5", WARM, question="score", scale=[1, 5], **asked)
    stage.open("Which tone is better?", WARM, baseline=NEXT, question="preference", **asked)
    stage.open("Is each tone right?", WARM, baseline=NEXT, question="paired_verdict", **asked)
