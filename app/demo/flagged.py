"""A flagged queue: some of the answers that the judge failed, with its reasons."""

from secondread.app.demo.comparison import TERSE
from secondread.app.demo.stage import Stage


def add(stage: Stage) -> None:
    queue = stage.open(
        "What the judge failed", TERSE, kind="flagged", sample=25, reviewers=["demo", "chidi"]
    )
    stage.label(
        queue,
        "chidi",
        stage.verdicts(TERSE),
        most=10,
        note=lambda case: "Brief is not wrong." if stage.truth[TERSE][case] else "",
    )
