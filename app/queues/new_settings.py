"""A new queue's settings: how many labels its cases are due, and what will have no effect."""

from collections.abc import Sequence

from secondread.app.errors import Refusal
from secondread.app.models import Project, QueueKind, Reviewer, Source
from secondread.app.names import folded
from secondread.app.questions.choice import WithLabels
from secondread.app.queues.coverage import Coverage
from secondread.app.queues.settings import QueueSettings
from secondread.app.queues.spec import QueueSpec
from secondread.app.wording import counted, examples

MAJORITY_NEEDS = 3


def settings_for(
    spec: QueueSpec, project: Project, source: Source, reviewer_count: int
) -> QueueSettings:
    per_item = spec.num_annotators_per_item
    measures = spec.kind == QueueKind.MEASUREMENT
    required = project.reviewers_per_case if measures and source != Source.LOCAL else 1
    majority = spec.reading == "majority"
    if majority:
        _check_majority(spec, reviewer_count)
    if measures and spec.boost:
        raise Refusal(
            "num_annotators_per_item.adaptive: a measurement queue takes no boost, "
            "because more labels on contested cases would bias what it measures."
        )
    # A vendor's sheet has a row for every annotator, unless the coverage settings deal them out.
    everyone = majority or (source == Source.VENDOR and not per_item.overlap_sample)
    settings = QueueSettings(
        kind=spec.kind,
        questions=spec.questions,
        majority=majority,
        show=tuple(dict.fromkeys(filter(None, spec.show))),
        due=max(required, per_item.default or (reviewer_count if everyone else 1)),
        needed=max(required, per_item.min or per_item.default or 1),
        coverage=Coverage(**{name: getattr(spec, name) for name in Coverage.model_fields}),
    )
    most = settings.due_count(settings.most_due, boosted=True)
    if source != Source.LOCAL and most > reviewer_count:
        cause = "The project requires" if most == required else "The settings ask for"
        raise Refusal(
            f"{cause} {most} labels on a case, and the queue has "
            f"{counted(reviewer_count, 'reviewer')}. Name more reviewers, or ask for fewer labels."
        )
    return settings


def reviewers_needed(spec: QueueSpec, project: Project) -> int:
    """The fewest with whom the queue can open."""
    per_item = spec.num_annotators_per_item
    return max(
        per_item.default or 1,
        per_item.overlap_sample.count if per_item.overlap_sample else 1,
        spec.boost.boost_to if spec.boost else 1,
        project.reviewers_per_case if spec.kind == QueueKind.MEASUREMENT else 1,
        MAJORITY_NEEDS if spec.reading == "majority" else 1,
    )


def _check_majority(spec: QueueSpec, reviewer_count: int) -> None:
    if spec.kind != QueueKind.MEASUREMENT or {one.type for one in spec.questions} != {"verdict"}:
        raise Refusal("reading: only a pass/fail measurement queue can be read by majority.")
    if min(spec.num_annotators_per_item.default or reviewer_count, reviewer_count) < MAJORITY_NEEDS:
        raise Refusal(f"reading: a majority needs {MAJORITY_NEEDS} or more reviewers on each case.")


def coverage_notices(
    spec: QueueSpec, settings: QueueSettings, reviewers: Sequence[Reviewer]
) -> list[str]:
    """Settings that are allowed, but will not do what they seem to."""
    labelled = [question for question in settings.questions if isinstance(question, WithLabels)]
    notices = [notice for question in labelled for notice in question.key_notices]
    if spec.max_annotations_per_item:
        notices.append("max_annotations_per_item is deprecated: read as num_annotators_per_item.")
    boost = spec.boost
    routing = spec.routing
    overlap = spec.num_annotators_per_item.overlap_sample
    dues = (
        [settings.most_due]
        if overlap and overlap.fraction == 1
        else [settings.due, settings.most_due]
    )
    if (boost or routing) and not _comparable(settings):
        notices.append("Free text is never compared, so no case can be boosted or routed.")
    elif boost and not any(can_boost(settings, due) for due in dues):
        notices.append(
            "No boost can fire: it needs a case that is due two or more labels but fewer than "
            f"boost_to ({boost.boost_to}), and a disagreement_threshold below 1."
        )
    if (
        routing
        and settings.due_count(settings.most_due, settings.most_due > 1) < routing.min_annotations
    ):
        notices.append(
            f"No case can reach adjudication: none is due {routing.min_annotations} labels."
        )
    if routing and not routing.agreement_threshold:
        notices.append("No case can reach adjudication: no agreement is below a threshold of 0.")
    if routing and routing.adjudicator_users and spec.kind == QueueKind.MEASUREMENT:
        notices.append("In a measurement queue only admins resolve cases, whoever else is named.")
    known = {folded(name) for name in (*spec.reviewers, *(one.name for one in reviewers))}
    named = {*spec.per_annotator_quota.by_user, *spec.user_roles}
    if strangers := sorted(name for name in named if folded(name) not in known):
        notices.append(f"A quota or role names {examples(strangers)}, who is not a reviewer here.")
    held = set(map(folded, spec.user_roles.values()))
    if idle := [role for role in spec.per_annotator_quota.by_user_role if folded(role) not in held]:
        notices.append(f"by_user_role has a quota for {examples(idle)}, which is nobody's role.")
    return notices


def can_boost(settings: QueueSettings, due: int) -> bool:
    boost = settings.coverage.boost
    fires = boost and boost.disagreement_threshold < 1 and 2 <= due < boost.boost_to
    return bool(fires) and _comparable(settings)


def _comparable(settings: QueueSettings) -> bool:
    return any(question.type != "text" for question in settings.questions)
