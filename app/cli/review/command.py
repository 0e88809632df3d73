"""`review`: label a local sample in the terminal, check the judge, and decide the run again."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click
from sqlalchemy.orm import Session

from secondread.app.cli.context import local_session
from secondread.app.cli.output import say
from secondread.app.cli.results.gate_options import GateOptions
from secondread.app.cli.results.local_gate import find_policy, report_gate
from secondread.app.cli.review.case_loop import label_cases, resolve_splits
from secondread.app.cli.review.keyboard import keyboard
from secondread.app.cli.review.report import print_judge
from secondread.app.cli.review.request import Request, Subject, sample_options, subjects_of
from secondread.app.cli.review.samples import checked_judge, earlier_samples, local_sample
from secondread.app.cli.review.screen import Quit, Screen
from secondread.app.models import Queue
from secondread.app.models.queues import Stop
from secondread.app.names import clean_name
from secondread.app.queues.settings import settings_of
from secondread.app.queues.stops import stop_sentence
from secondread.app.results.gate.report import EXIT_CODES
from secondread.app.results.gate.run_decision import purpose_of
from secondread.app.results.judges.report import judge_report
from secondread.app.results.policy.schema import QUESTION_OF
from secondread.app.results.steps.progress import keep_up
from secondread.app.review import local_samples, queue_changes, rounds
from secondread.app.review.resolutions import awaiting_by_queue
from secondread.app.wording import counted
from secondread.stats import Decision

_UNDECIDED = (EXIT_CODES[Decision.INSUFFICIENT_EVIDENCE], EXIT_CODES[Decision.MANUAL_REVIEW])
# With no policy, the exit code is what the judge's standing would make of a rule.
_WITHOUT_POLICY = {
    "checked": 0,
    "not_checked": EXIT_CODES[Decision.INSUFFICIENT_EVIDENCE],
    "below_bar": EXIT_CODES[Decision.MANUAL_REVIEW],
    "withdrawn": EXIT_CODES[Decision.MANUAL_REVIEW],
}


@click.command()
@sample_options
@click.option("--by", required=True, metavar="NAME", help="Your name, kept with your labels.")
@click.option("--resolve", is_flag=True, help="Settle the cases on which local names split.")
def review(by: str, resolve: bool, **options: Any) -> int:
    """Label RUN's answers one at a time, check its judge against you, and decide it again.

    Each label is saved at once, and the same command resumes. Exits as `gate` does.
    """
    request = Request(**options)
    name = clean_name(by, "reviewer")
    with local_session() as session:
        subjects = subjects_of(session, request)
        if resolve:
            _resolve(session, request, subjects, name)
            return 0 if request.flagged else _conclude(session, request, subjects)
        queue = local_sample(session, request, subjects)
        finished = _label(session, request, queue, name)
        if splits := awaiting_by_queue(session, [queue])[queue.id]:
            say(f"\nLabels differ on {counted(splits, 'case')}. To settle that:")
            say(f"  {request.command('--resolve', '--by', name)}")
        if request.flagged:
            say(f"\nTo read the labels: secondread queue export {queue.id} -o labels.csv")
            return 0
        code = _conclude(session, request, subjects, queue, finished)
        if queue.stopped == Stop.BUDGET:
            say(f"\nIts budget is spent. To read more: {request.command('--more', '--by', name)}")
        elif queue.stopped in (Stop.SUITE, Stop.MISSING):
            say(f"\n{stop_sentence(queue)}")
        elif (
            code in _UNDECIDED
            and finished
            and not (splits or queue.until_decided)
            and rounds.can_grow(queue)
        ):
            say(f"\nTo label the next round: {request.command('--more', '--by', name)}")
        return code


def _label(session: Session, request: Request, queue: Queue, name: str) -> bool:
    """Whether the reviewer got to the end."""
    reviewer = queue_changes.add_reviewer(session, queue, name, None)
    again = request.second_opinion
    session.commit()
    items = local_samples.items_to_label(session, queue, reviewer, second_opinion=again)
    if not items:
        if not reviewer.labelled:
            say("To label the same cases yourself, add --second-opinion.")
        return True
    try:
        with keyboard() as keys:
            label_cases(session, Screen(keys, queue), reviewer, items, second_opinion=again)
    except (Quit, KeyboardInterrupt) as stop:
        left = len(local_samples.items_to_label(session, queue, reviewer, second_opinion=again))
        to_go = "" if queue.until_decided else f", with {counted(left, 'case')} to go"
        say(f"\nYour labels are saved{to_go}. To go on:")
        flags = ["--second-opinion"] if again else []
        say(f"  {request.command(*flags, '--by', name)}")
        if isinstance(stop, KeyboardInterrupt):
            raise
        return False
    return True


def _resolve(session: Session, request: Request, subjects: Sequence[Subject], name: str) -> None:
    subject = subjects[0]
    queues = earlier_samples(session, subjects)
    if request.flagged:
        queues = list(
            filter(None, [local_samples.flagged_queue(session, subject.suite, subject.question)])
        )
    waiting = awaiting_by_queue(session, queues)
    if not waiting:
        say("No local case waits for a resolution.")
    with suppress(Quit), keyboard() as keys:
        for queue in queues:
            if waiting[queue.id]:
                resolve_splits(session, Screen(keys, queue), queue, name)
                keep_up(session, queue)


def _conclude(
    session: Session,
    request: Request,
    subjects: Sequence[Subject],
    queue: Queue | None = None,
    finished: bool = True,
) -> int:
    subject = subjects[0]
    suite = subject.suite
    code = 0 if finished else _WITHOUT_POLICY["not_checked"]
    # Halfway through, the judge's record would colour the labels still to come.
    for scored in filter(None, map(checked_judge, subjects if finished else [])):
        report = judge_report(session, suite.run, scored.name, subject.policy, with_local=True)
        print_judge(report, queue.id if queue else None)
        code = max(code, _WITHOUT_POLICY[report.status])
    say()
    if subject.is_gated:
        asked = GateOptions(suite.run.project.name, request.policy)
        policy = find_policy(session, suite.run, suite.baseline, request.policy_file)
        return report_gate(session, policy, [suite.run], suite.baseline, asked)
    purpose = purpose_of(suite.baseline)
    say(f"Nothing is decided, because there is no {purpose} policy.")
    if subject.policy.rules:
        say("To decide on the rules that you have, run `gate` or `compare` again.")
    elif finished:
        say(f"Write one like this, with your own bar, as {purpose}.yaml:\n")
        say(_draft_policy(session, subject))
    return code


def _draft_policy(session: Session, subject: Subject) -> str:
    kind = next(kind for kind, question in QUESTION_OF.items() if question == subject.question)
    metric = f"id: people, type: {kind}, criterion: {json.dumps(subject.suite.criterion)}"
    ask = "kind: non_inferiority, margin: 0.05" if subject.suite.baseline else "min: 0.75"
    if subject.question == "score" and (samples := earlier_samples(session, [subject])):
        low, high = settings_of(samples[-1]).question_named(subject.suite.criterion or "").bounds
        metric = f"{metric}, scale: [{low:g}, {high:g}]"
        ask = f"min: {(low + high) / 2:g}"
    rule = f"id: good-enough, metric: people, {ask}"
    return f"version: 1\nmetrics:\n  - {{{metric}}}\nrules:\n  - {{{rule}}}"
