"""A queue that asked two criteria in one reading, grew in steps, and stopped by itself."""

from secondread.app.demo.stage import Stage
from secondread.app.results.steps.progress import keep_up

RUN = "assistant-1.4-fast"


def add(stage: Stage) -> None:
    stage.add_run(RUN, 0.86, greeting="Hi. ")
    criteria = [
        "correct",
        {"name": "polite", "rubric": "It greets the customer, and blames nobody."},
    ]
    queue = stage.open(
        "The faster model", RUN, criteria=criteria, sample="until_decided", reviewers=["chidi"]
    )
    verdict = stage.verdicts(RUN)
    while not queue.stopped:
        stage.label(
            queue, "chidi", lambda case: {"correct": verdict(case), "polite": "pass"}, most=5
        )
        keep_up(stage.session, queue)
