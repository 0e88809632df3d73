"""Finding the local sample that a command means, and drawing one only where there is none."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.cli.output import say
from secondread.app.cli.review.request import Request, Scale, Subject
from secondread.app.errors import Refusal
from secondread.app.files.settings import read_settings_text, validate
from secondread.app.models import Criterion, Queue, QueueKind
from secondread.app.models.queues import Stop
from secondread.app.questions.base import MAX_RUBRIC_LENGTH
from secondread.app.queues.create import open_queue
from secondread.app.queues.draft import known_notices
from secondread.app.queues.queries import samples_on
from secondread.app.queues.settings import settings_of
from secondread.app.queues.spec import UNTIL_DECIDED, USUAL_BUDGET, QueueSpec
from secondread.app.results.evidence import queries
from secondread.app.results.steps.goals import draft_for_policy
from secondread.app.results.steps.progress import keep_up
from secondread.app.review import local_samples, queue_changes, rounds, steps
from secondread.app.wording import counted, level


def checked_judge(subject: Subject) -> Criterion | None:
    """The scores that this sample is a check of, if any."""
    scored = subject.suite.run.criterion(subject.suite.criterion)
    if scored is None or scored.deterministic or scored.bounds is None:
        return None
    return scored if subject.question == scored.question_type else None


def earlier_samples(session: Session, subjects: Sequence[Subject]) -> list[Queue]:
    """The local samples that ask every one of these."""
    first, *others = (_asking(session, subject) for subject in subjects)
    return [queue for queue in first if all(queue in queues for queues in others)]


def _asking(session: Session, subject: Subject) -> list[Queue]:
    suite = subject.suite
    name = suite.criterion or ""
    samples = samples_on(session, suite.run, suite.baseline, name, subject.question, local=True)
    return [sample.queue for sample in samples]


def _every_sample(session: Session, subject: Subject) -> list[Queue]:
    samples = queries.samples_in_order(session, subject.suite, subject.question, with_local=True)
    return [sample.queue for sample in samples]


def local_sample(session: Session, request: Request, subjects: Sequence[Subject]) -> Queue:
    subject = subjects[0]
    rubric = read_settings_text(request.rubric) if request.rubric else None
    if rubric and (len(rubric) > MAX_RUBRIC_LENGTH or "\0" in rubric):
        raise Refusal(f"{request.rubric} is not text of at most {MAX_RUBRIC_LENGTH:,} characters.")
    if request.flagged:
        queue = local_samples.flagged_queue(session, subject.suite, subject.question)
    else:
        queue = _to_go_on_with(session, request, subjects)
    if queue is None:
        return _draw(session, request, subjects, rubric or "")
    bounds = settings_of(queue).question_named(subject.suite.criterion or "").bounds
    if subject.scale and subject.scale != bounds:
        raise Refusal(
            f"--scale: local sample {queue.id} scores these answers from {bounds[0]:g} to "
            f"{bounds[1]:g}. For another scale, close it first: secondread queue close {queue.id}"
        )
    if queue.until_decided:
        _go_on(session, request, subject, queue)
    elif not request.flagged:
        _grow(session, request, subject, queue)
    if rubric is not None:
        queue_changes.correct_rubric(session, queue, rubric, None)
    session.commit()
    return queue


def _to_go_on_with(session: Session, request: Request, subjects: Sequence[Subject]) -> Queue | None:
    earlier = [
        queue
        for queue in earlier_samples(session, subjects)
        if queue.is_open and not queue.samples[0].thinned
    ]
    if unfinished := [queue for queue in earlier if queue.labels_due]:
        return unfinished[-1]
    if request.new or not earlier:
        return None
    # Asking for a size, of a judge that is newer than the labels, is asking for a fresh sample.
    for scored in filter(None, map(checked_judge, subjects if request.sample else [])):
        born = queries.same_judge(session, scored)[0].created_at
        if earlier[-1].created_at < born:
            say(f"Local sample {earlier[-1].id} is older than this judge, and cannot validate it.")
            return None
    return earlier[-1]


def _go_on(session: Session, request: Request, subject: Subject, queue: Queue) -> None:
    """Bring a sample that runs until decided up to date with today's policy."""
    renewed = request.more and queue.stopped == Stop.BUDGET
    if renewed or queue.policy != subject.policy_text:
        budget = max((queue.budget or 0) + USUAL_BUDGET, queue.budget_needed or 0)
        steps.resume(session, queue, budget if renewed else None, None)
        queue.policy = subject.policy_text
    keep_up(session, queue)
    if request.sample or (request.more and not renewed):
        say(f"Local sample {queue.id} sets its own size. For a fixed one: --new --sample N.")
    say(f"Local sample {queue.id} has {counted(queue.label_count, 'label')} so far.")


def _grow(session: Session, request: Request, subject: Subject, queue: Queue) -> None:
    sample = next(one for one in queue.samples if one.criterion == subject.suite.criterion)
    later = rounds.later_rounds(sample)
    size = request.sample or 0
    if size > rounds.round_size(sample, sample.round) and later:
        wanted = next((one for one in later if rounds.round_size(sample, one) >= size), later[-1])
    elif request.more and not queue.wanted:
        if not later:
            raise Refusal("--more: the sample already holds every case that has an answer.")
        wanted = later[0]
    else:
        state = f"{queue.wanted:,} to go" if queue.wanted else "all labelled"
        say(f"Local sample {queue.id} has {counted(queue.item_count, 'case')}, {state}.")
        return
    added = rounds.extend(session, queue, wanted, None)
    number = _every_sample(session, subject).index(queue) + 1
    confidence = stats.look_confidence(subject.policy.confidence_level, number, wanted)
    say(
        f"A sample grows by doubling: drew {counted(added, 'more case')} for round {wanted} of "
        f"local sample {queue.id}, which is read at {level(confidence)}."
    )


def _draw(session: Session, request: Request, subjects: Sequence[Subject], rubric: str) -> Queue:
    subject = subjects[0]
    suite = subject.suite
    earlier = _asking(session, subject)
    if request.more:
        raise Refusal("--more: there is no open local sample on these answers to extend.")
    number = max(len(_every_sample(session, one)) for one in subjects) + 1
    names = ", ".join(one.suite.criterion or "" for one in subjects)
    settings: dict[str, Any] = {
        "name": f"Local {'flagged' if request.flagged else 'sample'}: {names}"[:120],
        "kind": QueueKind.FLAGGED if request.flagged else QueueKind.MEASUREMENT,
        "run": request.run,
        "baseline": request.baseline,
        "criteria": list(map(_criterion, subjects)),
        "rubric": rubric or (earlier[-1].rubric if earlier else ""),
        "sample": request.sample,
        "carry": not request.no_carry,
    }
    if not (request.sample or request.flagged):
        settings["sample"] = UNTIL_DECIDED
        settings["policy"] = subject.policy_text
        settings["check_judge"] = any(map(checked_judge, subjects))
    spec = validate(QueueSpec, settings, "These options")
    draft = draft_for_policy(session, suite.run.project, spec, local=True)
    queue = open_queue(session, draft, None)
    cases = counted(queue.item_count, "case")
    if request.flagged:
        say(f"The judge flagged {cases}. Your labels settle those, and count in no decision.")
        return queue
    if queue.until_decided:
        keep_up(session, queue)
        say(f"Drew local sample {queue.id}, at random and blind. It stops once it is decided.")
    else:
        say(f"Drew local sample {queue.id}: {cases}, at random and blind.")
    for notice in known_notices(draft.samples):
        say(notice)
    if not queries.counts_in(suite.run.project, settings_of(queue)):
        say(
            f"It will count in no decision: the project requires "
            f"{suite.run.project.reviewers_per_case} reviewers per case. Open a queue instead."
        )
    elif number > 1:
        confidence = stats.look_confidence(subject.policy.confidence_level, number, 1)
        how = "more strictly" if queue.until_decided else f"at {level(confidence)}"
        say(f"It is not the first on these answers, so it is read {how}.")
    return queue


def _criterion(subject: Subject) -> dict[str, Any]:
    scale = _scale(subject) if subject.question == "score" else None
    return {"name": subject.suite.criterion, "question": subject.question, "scale": scale}


def _scale(subject: Subject) -> Scale:
    scored = subject.suite.run.criterion(subject.suite.criterion)
    declared = [
        one.scale for one in subject.policy.metrics if one.criterion == subject.suite.criterion
    ]
    scales = [subject.scale, *declared, scored.bounds if scored and scored.numeric else None]
    if scale := next(filter(None, scales), None):
        return scale
    raise Refusal("--scale: give the lowest and the highest score, such as --scale 1:5.")
