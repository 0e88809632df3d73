"""A queue that grew in steps, and stopped by itself."""

from secondread.app.demo.stage import Stage
from secondread.app.results.steps.progress import keep_up

RUN = "assistant-1.4-fast"


def add(stage: Stage) -> None:
    stage.add_run(RUN, 0.86, greeting="Hi. ")
    queue = stage.open("The faster model", RUN, sample="until_decided", reviewers=["chidi"])
    while not queue.stopped:
        stage.label(queue, "chidi", stage.verdicts(RUN), most=5)
        keep_up(stage.session, queue)
