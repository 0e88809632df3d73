"""The one place where a case's labels become its state and its value."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

from secondread.app.models import CaseState, QueueKind
from secondread.app.questions import Question
from secondread.app.queues.settings import QueueSettings

Answers = dict[str, Any]


# The first of these that any of its questions is in is a case's own state.
_BY_URGENCY = (
    CaseState.SPLIT,
    CaseState.DISPUTED,
    CaseState.OPEN,
    CaseState.RESOLVED,
    CaseState.MISSING,
    CaseState.SETTLED,
)


@dataclass(frozen=True)
class Value:
    """What a case comes to on one question that gives a number."""

    state: CaseState
    number: float | None
    filled: int
    wanted: int


@dataclass(frozen=True)
class Reading:
    state: CaseState
    # By question name: what the labels, or the resolution, come to. None is no value.
    final: Answers
    values: dict[str, Value]
    filled: int
    wanted: int
    agreement: float | None
    boosted: bool


def read_case(
    settings: QueueSettings,
    labels: Sequence[Answers],
    *,
    required: int,
    reviewers_left: int,
    keep_boost: bool = False,
    resolution: Answers | None = None,
    erased: bool = False,
) -> Reading:
    """Read a case's standing labels, oldest first.

    `reviewers_left` counts those who have not labelled it. `keep_boost` says that someone has
    already taken up a place that its boost made. An `erased` case that lacks votes is missing,
    and not split: a resolver would have nothing to read.
    """
    if not settings.reads_apart:
        return _read_together(
            settings, labels, required, reviewers_left, keep_boost, resolution, erased
        )
    readings = []
    for name, alone in settings.apart.items():
        resolved = resolution if resolution and name in resolution else None
        readings.append(
            _read_together(alone, labels, required, reviewers_left, False, resolved, erased)
        )
    agreements = [one.agreement for one in readings if one.agreement is not None]
    return Reading(
        state=min((one.state for one in readings), key=_BY_URGENCY.index),
        final={name: final for one in readings for name, final in one.final.items()},
        values={name: value for one in readings for name, value in one.values.items()},
        filled=min(one.filled for one in readings),
        wanted=max(one.wanted for one in readings),
        agreement=min(agreements, default=None),
        boosted=False,
    )


def _read_together(
    settings: QueueSettings,
    labels: Sequence[Answers],
    required: int,
    reviewers_left: int,
    keep_boost: bool,
    resolution: Answers | None,
    erased: bool,
) -> Reading:
    given = [answers for answers in labels if says_something(settings, answers)]
    boosted = keep_boost or _earns_boost(settings, given, required)
    filled = len(labels) if settings.majority else len(given)
    # Rows that were given out twice can overfill a case, and a majority is of all its votes.
    due = max(filled, settings.due_count(required, boosted))
    wanted = max(0, min(due - filled, reviewers_left))
    agreement = case_agreement(settings, given)

    if settings.can_split:
        verdict, split = _read_verdicts(settings, given, due, wanted)
        if erased and settings.majority and filled < due:
            split = False
        final = {settings.question.name: verdict}
        labelled = verdict is not None
    else:
        split = False
        final = _consensus(settings, given)
        enough = filled >= (settings.needed if wanted else 1)
        labelled = enough and _has_value(settings, given, final)

    if resolution is not None:
        # In a measurement sample a resolution ends a split, and overrules nothing else.
        if split or settings.kind != QueueKind.MEASUREMENT:
            final = _consensus(settings, [resolution])
            wanted = 0
        state = CaseState.RESOLVED
    elif split:
        state = CaseState.SPLIT
    elif not wanted and _is_disputed(settings, len(given), agreement):
        state = CaseState.DISPUTED
    elif labelled:
        state = CaseState.SETTLED
    else:
        state = CaseState.OPEN if wanted else CaseState.MISSING
    values = {
        question.name: Value(state, _number(question, final[question.name]), filled, wanted)
        for question in settings.questions
        if question.measurable
    }
    return Reading(state, final, values, filled, wanted, agreement, boosted)


def says_something(settings: QueueSettings, answers: Answers) -> bool:
    return any(question.is_answer(answers[question.name]) for question in settings.questions)


def fills_a_place(settings: QueueSettings, answers: Answers) -> bool:
    """Whether a label counts toward what its case is due, on every question."""
    if settings.majority:
        return True
    if settings.reads_apart:
        return all(question.is_answer(answers[question.name]) for question in settings.questions)
    return says_something(settings, answers)


def case_agreement(settings: QueueSettings, labels: Sequence[Answers]) -> float | None:
    """The mean similarity over pairs of labels, on the question where it is worst."""
    if len(labels) < 2:
        return None
    by_question = (
        mean_similarity(question, [answers[question.name] for answers in labels])
        for question in settings.questions
    )
    return min((alike for alike in by_question if alike is not None), default=None)


def mean_similarity(question: Question, answers: Sequence[Any]) -> float | None:
    pairs = combinations(filter(question.is_answer, answers), 2)
    alike = [value for pair in pairs if (value := question.similarity(*pair)) is not None]
    # Rounded, so that a third and two thirds meet a threshold the same way every time.
    return round(fmean(alike), 12) if alike else None


def _earns_boost(settings: QueueSettings, given: Sequence[Answers], required: int) -> bool:
    boost = settings.coverage.boost
    if boost is None or boost.boost_to <= required:
        return False
    # A boost stands even if later labels restore agreement, so each earlier state is asked.
    agreements = (
        case_agreement(settings, given[:n]) for n in range(2, min(len(given), required) + 1)
    )
    return any(
        agreement is not None and round(1 - agreement, 12) > boost.disagreement_threshold
        for agreement in agreements
    )


def _read_verdicts(
    settings: QueueSettings, given: Sequence[Answers], due: int, wanted: int
) -> tuple[str | None, bool]:
    """The case's verdict, and whether it waits for a resolver."""
    votes = Counter(answers[settings.question.name] for answers in given)
    leader, lead = votes.most_common(1)[0] if votes else (None, 0)
    if settings.majority:
        return (leader, False) if 2 * lead > due else (None, not wanted)
    if len(votes) > 1:
        return None, True
    return (leader if lead >= settings.needed else None), False


def _consensus(settings: QueueSettings, labels: Sequence[Answers]) -> Answers:
    final = {}
    for question in settings.questions:
        answers = list(filter(question.is_answer, (answers[question.name] for answers in labels)))
        final[question.name] = question.consensus(answers) if answers else None
    return final


def _has_value(settings: QueueSettings, given: Sequence[Answers], final: Answers) -> bool:
    """Whether every question that anyone could answer has come to something, as a tie does not."""
    return not any(
        final[question.name] is None
        and any(question.is_answer(answers[question.name]) for answers in given)
        for question in settings.questions
    )


def _number(question: Question, answer: Any) -> float | None:
    if answer is None:
        return None
    return answer if isinstance(answer, float) else question.value(answer)


def _is_disputed(settings: QueueSettings, labels: int, agreement: float | None) -> bool:
    routing = settings.coverage.routing
    if routing is None or agreement is None:
        return False
    return labels >= routing.min_annotations and agreement < routing.agreement_threshold
