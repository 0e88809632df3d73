"""What a local sample shows of the judge."""

from secondread.app.cli.output import say
from secondread.app.results.evidence.facts import Unit
from secondread.app.results.gate.report import span
from secondread.app.results.judges.confusion import Confusion
from secondread.app.results.judges.report import JudgeReport
from secondread.app.wording import figure, level, percent


def print_judge(report: JudgeReport, queue_id: int | None) -> None:
    """Print how the judge did.

    Its standing rests on every check in the project. The figures are of this sample.
    """
    say(f"\nJudge: {report.judge}, on “{report.criterion}”", bold=True)
    say(report.sentence)
    own = [check for check in report.checks if check.queue == queue_id]
    if (check := own[0] if own else report.check) and (confusion := check.confusion):
        agreement = check.agreement
        say(
            f"\n  In “{check.name}”, round {check.round}, it agreed {percent(agreement.estimate)} "
            f"({span(agreement, 'share')} at {level(agreement.confidence)})."
        )
        say("\n".join(["", *_matrix(confusion), ""]))
        if confusion.fails_caught is not None:
            say(f"  It caught {percent(confusion.fails_caught)} of people's fails.")
        if confusion.kappa is not None:
            say(f"  Cohen's kappa is {confusion.kappa:.2f}.")
        unit: Unit = "signed" if report.numeric else "points"
        bias = f"{figure(check.bias.estimate, unit)} ({span(check.bias, unit)})"
        say(f"  Its bias, judge less people, is {bias}.")
    for note in report.notes:
        say(f"  {note}")


def _matrix(confusion: Confusion) -> list[str]:
    """In cases of the sample. The figures under it are weighted to speak for the suite."""
    names = confusion.categories
    width = max(map(len, names)) + len("people ") + 2
    rows = [["Cases", *(f"people {name}" for name in names)]]
    for name, counts in zip(names, confusion.counts, strict=True):
        rows.append([f"judge {name}", *map(str, counts)])
    return [
        f"  {first:<{width}}{''.join(cell.rjust(width) for cell in cells)}"
        for first, *cells in rows
    ]
