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


@dataclass(frozen=True)
class Reading:
    state: CaseState
    # By question name: what the labels, or the resolution, come to. None is no value.
    final: Answers
    # The same as a number, where the queue asks one question that gives one.
    value: float | None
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
) -> Reading:
    """Read a case's standing labels, oldest first.

    `reviewers_left` counts those who have not labelled it. `keep_boost` says that someone has
    already taken up a place that its boost made.
    """
    given = [answers for answers in labels if says_something(settings, answers)]
    boosted = keep_boost or _earns_boost(settings, given, required)
    filled = len(labels) if settings.majority else len(given)
    # Rows that were given out twice can overfill a case, and a majority is of all its votes.
    due = max(filled, settings.due_count(required, boosted))
    wanted = max(0, min(due - filled, reviewers_left))
    agreement = case_agreement(settings, given)

    if settings.can_split:
        verdict, split = _read_verdicts(settings, given, due, wanted)
        final, labelled = {settings.question.name: verdict}, verdict is not None
    else:
        final, split = _consensus(settings, given), False
        labelled = filled >= (settings.needed if wanted else 1) and _has_value(
            settings, given, final
        )

    if resolution is not None:
        # In a measurement sample a resolution ends a split, and overrules nothing else.
        if split or settings.kind != QueueKind.MEASUREMENT:
            final, wanted = _consensus(settings, [resolution]), 0
        state = CaseState.RESOLVED
    elif split:
        state = CaseState.SPLIT
    elif not wanted and _is_disputed(settings, len(given), agreement):
        state = CaseState.DISPUTED
    else:
        state = CaseState.SETTLED if labelled else CaseState.OPEN if wanted else CaseState.MISSING
    return Reading(state, final, _number(settings, final), filled, wanted, agreement, boosted)


def says_something(settings: QueueSettings, answers: Answers) -> bool:
    return any(question.is_answer(answers[question.name]) for question in settings.questions)


def fills_a_place(settings: QueueSettings, answers: Answers) -> bool:
    return settings.majority or says_something(settings, answers)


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


def _number(settings: QueueSettings, final: Answers) -> float | None:
    question = settings.question
    answer = final[question.name]
    if len(settings.questions) > 1 or not question.measurable or answer is None:
        return None
    return answer if isinstance(answer, float) else question.value(answer)


def _is_disputed(settings: QueueSettings, labels: int, agreement: float | None) -> bool:
    routing = settings.coverage.routing
    if routing is None or agreement is None:
        return False
    return labels >= routing.min_annotations and agreement < routing.agreement_threshold
