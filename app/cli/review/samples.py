"""Finding the local sample that a command means, and drawing one only where there is none."""

from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.cli.output import say
from secondread.app.cli.review.request import Request, Scale, Subject
from secondread.app.errors import Refusal
from secondread.app.files.settings import read_settings_text
from secondread.app.models import Criterion, Queue, QueueKind
from secondread.app.questions.base import MAX_RUBRIC_LENGTH
from secondread.app.queues.create import draft_queue, open_queue
from secondread.app.queues.queries import samples_on
from secondread.app.queues.settings import settings_of
from secondread.app.queues.spec import QueueSpec
from secondread.app.results.evidence import precedents, queries
from secondread.app.results.gate import next_step
from secondread.app.results.gate.forecast import forecast
from secondread.app.results.gate.judge_status import standing
from secondread.app.results.gate.run_decision import gather_all
from secondread.app.review import local_samples, queue_changes, rounds
from secondread.app.runs.suite import Suite
from secondread.app.wording import counted, level

# A case left unlabelled counts at its worst, so nobody is given more than a sitting unasked.
MOST_UNASKED = 300


def checked_judge(subject: Subject) -> Criterion | None:
    """The scores that this sample is a check of, if any."""
    scored = subject.suite.run.criterion(subject.suite.criterion)
    if scored is None or scored.deterministic or scored.bounds is None:
        return None
    return scored if subject.question == scored.question_type else None


def earlier_samples(session: Session, subject: Subject) -> list[Queue]:
    suite = subject.suite
    name = suite.criterion or ""
    samples = samples_on(session, suite.run, suite.baseline, name, subject.question, local=True)
    return [sample.queue for sample in samples]


def _every_sample(session: Session, subject: Subject) -> list[Queue]:
    samples = queries.samples_in_order(session, subject.suite, subject.question, with_local=True)
    return [sample.queue for sample in samples]


def local_sample(session: Session, request: Request, subject: Subject) -> Queue:
    rubric = read_settings_text(request.rubric) if request.rubric else None
    if rubric and (len(rubric) > MAX_RUBRIC_LENGTH or "\0" in rubric):
        raise Refusal(f"{request.rubric} is not text of at most {MAX_RUBRIC_LENGTH:,} characters.")
    if request.flagged:
        queue = local_samples.flagged_queue(session, subject.suite, subject.question)
    else:
        queue = _to_go_on_with(session, request, subject)
    if queue is None:
        return _draw(session, request, subject, rubric or "")
    if subject.scale and subject.scale != (bounds := settings_of(queue).question.bounds):
        raise Refusal(
            f"--scale: local sample {queue.id} scores these answers from {bounds[0]:g} to "
            f"{bounds[1]:g}. For another scale, close it first: secondread queue close {queue.id}"
        )
    if not request.flagged:
        _grow(session, request, subject, queue)
    if rubric is not None:
        queue_changes.correct_rubric(session, queue, rubric, None)
    session.commit()
    return queue


def _to_go_on_with(session: Session, request: Request, subject: Subject) -> Queue | None:
    earlier = [
        queue
        for queue in earlier_samples(session, subject)
        if queue.is_open and not queue.samples[0].thinned
    ]
    if unfinished := [queue for queue in earlier if queue.wanted]:
        return unfinished[-1]
    if request.new or not earlier:
        return None
    # The gate asks for a fresh sample of some size when the judge is newer than the labels.
    if request.sample and (scored := checked_judge(subject)):
        born = queries.same_judge(session, scored)[0].run.created_at
        if earlier[-1].created_at < born:
            say(f"Local sample {earlier[-1].id} is older than this judge, and cannot validate it.")
            return None
    return earlier[-1]


def _grow(session: Session, request: Request, subject: Subject, queue: Queue) -> None:
    [sample] = queue.samples
    later = rounds.later_rounds(sample)
    size = request.sample or 0
    if size > queue.item_count and later:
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


def _draw(session: Session, request: Request, subject: Subject, rubric: str) -> Queue:
    suite = subject.suite
    earlier = earlier_samples(session, subject)
    if request.more:
        raise Refusal("--more: there is no open local sample on these answers to extend.")
    number = len(_every_sample(session, subject)) + 1
    confidence = stats.look_confidence(subject.policy.confidence_level, number, 1)
    size = request.sample
    if size is None and not request.flagged:
        size = _planned_size(session, subject, confidence)
    spec = QueueSpec(
        name=f"Local {'flagged' if request.flagged else 'sample'}: {suite.criterion}"[:120],
        kind=QueueKind.FLAGGED if request.flagged else QueueKind.MEASUREMENT,
        run=request.run,
        baseline=request.baseline,
        criterion=suite.criterion,
        question=subject.question,
        scale=_scale(subject) if subject.question == "score" else None,
        rubric=rubric or (earlier[-1].rubric if earlier else ""),
        sample=size,
    )
    queue = open_queue(session, draft_queue(session, suite.run.project, spec, local=True), None)
    cases = counted(queue.item_count, "case")
    if request.flagged:
        say(f"The judge flagged {cases}. Your labels settle those, and count in no decision.")
        return queue
    say(f"Drew local sample {queue.id}: {cases}, at random and blind.")
    if not queries.counts_in(suite.run.project, queue):
        say(
            f"It will count in no decision: the project requires "
            f"{suite.run.project.reviewers_per_case} reviewers per case. Open a queue instead."
        )
    elif number > 1:
        say(f"It is not the first on these answers, so it is read at {level(confidence)}.")
    return queue


def _scale(subject: Subject) -> Scale:
    scored = subject.suite.run.criterion(subject.suite.criterion)
    declared = [
        one.scale for one in subject.policy.metrics if one.criterion == subject.suite.criterion
    ]
    scales = [subject.scale, *declared, scored.bounds if scored and scored.numeric else None]
    if scale := next(filter(None, scales), None):
        return scale
    raise Refusal("--scale: give the lowest and the highest score, such as --scale 1:5.")


def _planned_size(session: Session, subject: Subject, confidence: float) -> int:
    """Enough to check the judge and to decide each rule on this criterion, where any size is."""
    suite = subject.suite
    policy = subject.policy
    sizes: list[int | None] = []
    if scored := checked_judge(subject):
        judge = queries.judge_facts(session, scored)
        known = standing(precedents.judge_checks(session, scored, with_local=True), policy)
        plan = next_step.plan_check(policy, judge, known)
        sizes.append(plan.size or (sum(judge.bands) if len(judge.bands) > 1 else None))
    if subject.is_gated:
        runs = Suite(suite.run, suite.baseline)
        for rule, facts in gather_all(session, policy, "The policy", runs, with_local=True):
            if (facts.criterion, facts.question) == (suite.criterion, subject.question):
                likely = forecast(rule.bar, facts, confidence)
                sizes.append(likely.size if likely else None)
    size = min(max(filter(None, sizes), default=next_step.FIRST_SAMPLE), suite.total(session))
    if size > MOST_UNASKED:
        say(
            f"About {size:,} labels may be needed. This starts with {MOST_UNASKED}, "
            "and --more draws the next round."
        )
    return min(size, MOST_UNASKED)
