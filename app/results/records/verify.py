"""Replaying a record: its draws, each case's value, and the decision. It needs no workspace."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import chain
from typing import Any

from secondread import stats
from secondread.app.errors import Refusal
from secondread.app.files.settings import validate
from secondread.app.labels.case_state import Value, read_case
from secondread.app.models import CaseState
from secondread.app.queues.schedule import Schedule
from secondread.app.queues.settings import QueueSettings
from secondread.app.queues.strata import CARRIED_ROUND, BandKind, drawable_sizes, size_of
from secondread.app.results.records import version_1
from secondread.app.results.records.queue_settings import settings_from
from secondread.app.results.records.replay import later_sizes, policy_of, replay_decision
from secondread.app.results.records.schema import (
    FORMAT,
    MOST_CASES,
    VERSION,
    DrawnCase,
    Evidence,
    Record,
    Sample,
    digest_of,
    text_digest,
)
from secondread.app.runs.segments import Segment
from secondread.app.wording import counted, examples

TAKEN_AS_STATED = (
    "The runs' case ids, metadata and scores, and that no sample or check is left out: only the "
    "workspace can show these."
)
# Advice is simulated, so it moves with NumPy's version. Wording moves with Secondread's.
ADVICE = {"next_step"}
WORDING = {"sentence", "asks", "notes"}


@dataclass
class Verification:
    record: Record
    # Whether this version of Secondread wrote it, and so would word it the same.
    is_current: bool
    # Whether some rule was decided by a method that is gone.
    is_partial: bool = False
    problems: list[str] = field(default_factory=list)
    replayed: list[str] = field(default_factory=list)
    not_replayed: list[str] = field(default_factory=list)

    def check(self, what: str, problems: Iterable[str]) -> None:
        """An altered record can break the replay itself, which is a finding like any other."""
        found: list[str] = []
        try:
            found.extend(problems)
        except (Refusal, ValueError, TypeError, LookupError, ArithmeticError) as error:
            found.append(f"it cannot be replayed ({error})")
        self.problems += [f"{what}: {problem}." for problem in found]
        if not found:
            self.replayed.append(f"{what}.")


def verify(content: Any, source: str) -> Verification:
    """A Refusal says that this is no record. What is wrong with one is in `problems`."""
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise Refusal(f"{source} is not a decision record.")
    if content.get("version") not in (1, VERSION):
        raise Refusal(f"{source} is in an unknown version of the format. Upgrade Secondread.")
    is_old = content["version"] == 1
    record = version_1.read(content, source) if is_old else validate(Record, content, source)
    found = Verification(
        record, is_current=not is_old and record.secondread == version("secondread")
    )
    changed = digest_of(content) != record.digest
    found.check("The digest", ["the record has changed since it was written"] if changed else [])
    for sample in record.samples:
        name = f"“{sample.name}” (queue {sample.queue})"
        if sample.segment:
            name += f" where {Segment.of(sample.segment).name}"
        if sample.seed is not None and sample.groups:
            found.check(f"The pick from each group in {name}", _pick(sample, sample.seed))
        if not sample.thinned:
            found.check(f"The size of each round and stratum of {name}", _allocation(sample))
        if sample.thinned:
            found.not_replayed.append(f"The draw of {name}: it was made before its run had groups.")
        elif sample.seed is None:
            found.not_replayed.append(
                f"The draw of {name}: its seed is withheld while its queue can grow. "
                "Close the queue and make the record again."
            )
        else:
            found.check(f"The draw of {name}", _draw(sample, sample.seed))
        labels = counted(sum(len(case.labels) for case in sample.cases), "label")
        found.check(f"The values from the {labels} of {name}", _values(sample))
    outdated = version_1.outdated_rules(record) if is_old else {}
    found.is_partial = bool(outdated)
    found.not_replayed += outdated.values()
    replay = version_1.replay if is_old else replay_decision
    unread = ADVICE if found.is_current else ADVICE | WORDING
    what = "The rest of the decision" if outdated else "The decision"
    found.check(what, _decision(record, replay, unread, one_sequence=not is_old))
    if not found.is_current:
        found.not_replayed.append(f"The sentences, which Secondread {record.secondread} wrote.")
    found.not_replayed.append(TAKEN_AS_STATED)
    return found


def _places(sample: Sample) -> Iterator[tuple[int, int, slice]]:
    """For each round and stratum, the ranks that it draws."""
    schedule = Schedule(sample.strata, sample.first_round_size)
    before = schedule.counts(0)
    for number in range(1, sample.round + 1):
        after = schedule.counts(number)
        for stratum, ends in enumerate(zip(before, after, strict=True)):
            yield number, stratum, slice(*ends)
        before = after


def _allocation(sample: Sample) -> Iterator[str]:
    due = Counter({(n, stratum): ranks.stop - ranks.start for n, stratum, ranks in _places(sample)})
    for at, band in enumerate(sample.strata):
        if band.kind == BandKind.CARRIED:
            due[CARRIED_ROUND, at] = band.size
    if Counter((case.round, case.stratum) for case in sample.cases) != due:
        yield "they are not those that the sample's schedule gives"
    if twice := [key for key, n in Counter(case.id for case in sample.cases).items() if n > 1]:
        yield f"{examples(twice)} is drawn twice"
    # Another sample of an open queue may still grow, and the record need not hold that one.
    misplaced = not sample.open if sample.seed is None else later_sizes(sample)
    if misplaced:
        yield "a seed is withheld exactly while its queue can draw more, and this one is not"


def _pick(sample: Sample, seed: str) -> Iterator[str]:
    picked = stats.pick_one_each(seed, sample.groups or [], sample.kept_lots)
    drawable = {key for ids in sample.case_ids or [] for key in ids}
    if len(picked) != sum(band.size for band in sample.strata) or not drawable <= picked.keys():
        yield "the strata do not hold the one case of each group that the seed picks"
    if wrong := [case.id for case in sample.cases if case.group_size != picked.get(case.id)]:
        yield f"{examples(wrong)} is not the pick of a group of the recorded size"


def _draw(sample: Sample, seed: str) -> Iterator[str]:
    strata = sample.case_ids or []
    if text_digest(seed) != sample.seed_sha256:
        yield "the seed does not match its digest"
    sizes = drawable_sizes(sample.strata)
    if list(map(len, strata)) != sizes or len(set().union(*strata)) != sum(sizes):
        yield "the case ids do not fill the strata, each once"
        return
    ranked = [stats.draw(seed, ids, len(sample.cases), sample.kept_lots) for ids in strata]
    drawn = {(key, n, at) for n, at, ranks in _places(sample) for key in ranked[at][ranks]}
    carried = {case.id for case in sample.cases if case.round == CARRIED_ROUND}
    if both := sorted(carried.intersection(chain.from_iterable(strata))):
        yield f"{examples(both)} is carried, and could be drawn too"
    recorded = {
        (case.id, case.round, case.stratum) for case in sample.cases if case.id not in carried
    }
    if extra := sorted(key for key, *_ in recorded - drawn):
        yield f"the seed does not draw {examples(extra)} where the record says"
    if absent := sorted(key for key, *_ in drawn - recorded):
        yield f"the seed draws {examples(absent)}, which the record lacks there"


def _values(sample: Sample) -> Iterator[str]:
    for origin in sample.origins:
        own = [case for case in sample.cases if case.carried_from == origin.queue]
        yield from _read_as(settings_from(sample, origin.reading), origin.reviewers, own)
    origins = {origin.queue for origin in sample.origins}
    own = [case for case in sample.cases if case.carried_from not in origins]
    if unnamed := [case.id for case in own if case.round == CARRIED_ROUND]:
        yield f"{examples(unnamed)} is carried from no queue that the record names"
    yield from _read_as(settings_from(sample), sample.reviewers, own)


def _read_as(settings: QueueSettings, names: list[str], cases: list[DrawnCase]) -> Iterator[str]:
    reviewers = set(names)
    strangers = [
        case.id
        for case in cases
        if len(reviewers.intersection(label.by for label in case.labels)) < len(case.labels)
    ]
    if strangers:
        yield f"{examples(strangers)} has a label that is not a reviewer's first"
    if wrong := [case.id for case in cases if not _follows(settings, case)]:
        yield f"the labels of {examples(wrong)} do not give the recorded value"


def _follows(settings: QueueSettings, case: DrawnCase) -> bool:
    name = settings.question.name
    reading = read_case(
        settings,
        [{name: label.answer} for label in case.labels],
        required=case.required,
        reviewers_left=case.wanted,
        resolution={name: case.resolution.answer} if case.resolution else None,
        erased=case.state == CaseState.MISSING,
    )
    return reading.values[name] == Value(case.state, case.value, case.filled, case.wanted)


def _decision(
    record: Record,
    replay: Callable[[Record], dict[str, Any]],
    unread: set[str],
    *,
    one_sequence: bool,
) -> Iterator[str]:
    policy, rules = policy_of(record)
    asked = [
        (rule.id, metric.criterion if (metric := policy.human_metric(rule)) else rule.metric)
        for rule in rules
    ]
    if asked != [(evidence.rule, evidence.criterion) for evidence in record.evidence]:
        yield "the policy's rules are not those that the evidence is for"
    elif [rule.is_segmented for rule in rules] != [bool(one.segment) for one in record.evidence]:
        yield "the policy's segments are not those that the evidence is for"
    elif any(
        one.scores and not 0 <= sum(abs(n) for _, n in one.scores.histogram) <= one.total
        for one in record.evidence
    ) or not all(map(_groups_add_up, record.evidence)):
        yield "there are more scores than cases, or than the groups hold"
    else:
        yield from _uses(record, one_sequence)
        yield from _differences(record.result, replay(record), "result", unread)


def _groups_add_up(evidence: Evidence) -> bool:
    scores = evidence.scores
    grouping = evidence.grouping
    if scores is None or grouping is None:
        return not (scores and scores.groups)
    groups = sum(abs(group.count) for group in scores.groups)
    cases = sum(group.count * group.size for group in scores.groups)
    scored = sum(abs(count) for _, count in scores.by_case)
    return (groups, cases) == (evidence.total, grouping.cases) and scored <= cases <= MOST_CASES


def _uses(record: Record, one_sequence: bool) -> Iterator[str]:
    """What sets a look's confidence and its weights must fit the rest of the record."""
    samples = {sample.id: sample for sample in record.samples}
    for evidence in record.evidence:
        positions = [
            (samples[use.sample].local and not one_sequence, use.number) for use in evidence.samples
        ]
        if positions != sorted(set(positions)):
            yield f"the samples of rule {evidence.rule} are not counted one after another"
        own_queues = {samples[use.sample].queue for use in evidence.samples}
        for tally in evidence.counted:
            sample = samples[tally.sample]
            values = {case.id: case.value for case in sample.cases if case.value is not None}
            if sample.queue not in own_queues:
                split = {case.id for case in sample.cases if case.state == CaseState.SPLIT}
                if any(values[key] >= 1 for key in tally.cases if key not in split):
                    yield f"rule {evidence.rule} counts a pass from another run's sample"
            elif not evidence.segment and values.keys() != set(tally.cases):
                yield f"rule {evidence.rule} does not count every case that has a value"
        for use in evidence.samples:
            sample = samples[use.sample]
            drawn_for = evidence.segment.digest if evidence.segment and not use.within else None
            if sample.segment_digest != drawn_for:
                yield f"“{sample.name}” was not drawn from the cases of rule {evidence.rule}"
            strata = use.within.strata if use.within else sample.strata
            total = sum(band.size for band in strata)
            answered = total - size_of(strata, BandKind.UNANSWERED)
            # How many of a grouped suite's picks have an answer differs from seed to seed.
            if total != evidence.total or not (evidence.grouping or answered == evidence.answered):
                yield f"the strata of “{sample.name}” do not add up to the suite"


def _differences(recorded: Any, replayed: Any, path: str, unread: set[str]) -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        for key in dict.fromkeys([*replayed, *recorded]):
            if key not in unread:
                pair = recorded.get(key), replayed.get(key)
                yield from _differences(*pair, f"{path}.{key}", unread)
    elif isinstance(recorded, list) and isinstance(replayed, list):
        if len(recorded) != len(replayed):
            yield f"{path} has {len(recorded)} entries, and the replay gives {len(replayed)}"
        for index, pair in enumerate(zip(recorded, replayed, strict=False)):
            yield from _differences(*pair, f"{path}[{index}]", unread)
    elif recorded != replayed and not _nearly(recorded, replayed):
        yield f"{path} is {recorded!r}, and the replay gives {replayed!r}"


def _nearly(one: Any, other: Any) -> bool:
    """The last digits of a bound can differ between processors and library versions."""
    numbers = isinstance(one, int | float) and isinstance(other, float)
    return numbers and math.isclose(one, other, abs_tol=1e-7)
