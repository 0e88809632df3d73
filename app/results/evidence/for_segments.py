"""A rule's facts on one segment, cut from its facts on the whole suite."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from secondread import stats
from secondread.app.models import CaseState, Draw, Item, Sample
from secondread.app.queues.known_cases import strata_by_case
from secondread.app.queues.strata import Band, BandKind, judge_bands, strata_of
from secondread.app.results.evidence import queries
from secondread.app.results.evidence.facts import (
    Grouping,
    Part,
    RuleFacts,
    SampleFacts,
    ScoreFacts,
    SegmentFacts,
)
from secondread.app.results.evidence.group_scores import GroupScores, histogram_of, summed_up
from secondread.app.results.evidence.run_summaries import of_finished_runs
from secondread.app.runs import segments
from secondread.app.runs.groups import groups_of
from secondread.app.runs.identity import digest_of
from secondread.app.runs.segments import Segment, held, uids_of
from secondread.app.runs.suite import Suite, select_draws

_Drawn = aliased(Item)


@dataclass(frozen=True)
class _Summary:
    digest: str
    cases: int
    # Answered cases by their score. None is not scored.
    scores: dict[float | None, int]
    # None unless the suite is grouped.
    groups: GroupScores | None


@dataclass(frozen=True)
class DrawnCase:
    key: str
    # Where it is labelled, which for a carried case is an earlier queue.
    queue_id: int
    row: queries.Alike
    fields: segments.Fields


class SegmentReader:
    """Reads each sample once, however many segments it is asked for."""

    def __init__(self, session: Session, runs: Suite, whole: RuleFacts) -> None:
        self._session = session
        self._suite = replace(runs, criterion=whole.criterion)
        self._whole = whole
        self._drawn: dict[int, list[DrawnCase]] = {}

    def facts(self, segment: Segment) -> RuleFacts:
        """No judge's check is among them: one on the whole run says nothing of a segment."""
        summary = self._summary(segment)
        grouped = summary.groups
        once_each = grouped.typical if grouped else summary.scores
        samples = [self._sample(one, segment, summary.digest) for one in self._whole.samples]
        return replace(
            self._whole,
            total=grouped.groups if grouped else summary.cases,
            answered=sum(once_each.values()),
            scores=self._scores(summary, once_each),
            samples=samples,
            checks=[],
            judges=[],
            bias_checks=[],
            alike=[],
            splits=self._splits(samples, segment),
            grouping=self._grouping(summary),
            segment=SegmentFacts(where=segment.as_json(), digest=summary.digest),
        )

    def values(self, sample_id: int, segment: Segment | None) -> dict[str, float | None]:
        """People's values on a sample's cases, by case id."""
        cases = self.cases_of(sample_id, segment)
        return {case.key: case.row.value for case in cases if case.row.value is not None}

    def likely_parts(self, wider: SampleFacts) -> Iterator[SampleFacts]:
        """A guess at its part in each segment, from its own cases alone. It decides nothing."""
        drawn = self.cases_of(wider.id, None)
        in_all = Counter(case.row.stratum for case in drawn)
        by_value: dict[tuple[str, str | None], list[DrawnCase]] = defaultdict(list)
        for field in {name for case in drawn for name in case.fields}:
            for case in drawn:
                for value in segments.values_or_none(case.fields, field):
                    by_value[field, segments.value_key(value)].append(case)
        for cases in by_value.values():
            if len(cases) > 1:
                inside = Counter(case.row.stratum for case in cases)
                strata = [
                    replace(band, size=inside[at] and band.size * inside[at] // in_all[at])
                    for at, band in enumerate(wider.strata)
                ]
                yield self._part(wider, strata, cases, {case.key: 1 for case in cases})

    def _summary(self, segment: Segment) -> _Summary:
        session = self._session
        suite = self._suite

        def count() -> list[Any]:
            keys = segments.members(session, suite, segment)
            scores = self._score_by_case()
            counts = Counter(scores[key] for key in keys if key in scores)
            groups = None
            if suite.is_grouped:
                groups = summed_up(segments.groups_within(session, suite, keys), scores)
            return [digest_of(keys), len(keys), list(counts.items()), groups]

        digest, cases, scores, groups = of_finished_runs(
            session, "segment", [suite], count, detail=segment
        )
        return _Summary(digest, cases, dict(scores), groups and GroupScores.of(groups))

    def _score_by_case(self) -> dict[str, float | None]:
        suite = self._suite
        name = ("scores", uids_of(suite), suite.criterion)
        return held(self._session, name, lambda: suite.scores(self._session))

    def _scores(self, summary: _Summary, once_each: dict[float | None, int]) -> ScoreFacts | None:
        return self._whole.scores and replace(
            self._whole.scores,
            histogram=histogram_of(once_each),
            bands=judge_bands(self._suite, once_each),
            groups=summary.groups.means if summary.groups else [],
            by_case=histogram_of(summary.scores) if summary.groups else [],
        )

    def _grouping(self, summary: _Summary) -> Grouping | None:
        if not (self._whole.grouping and summary.groups):
            return None
        return replace(
            self._whole.grouping,
            cases=summary.cases,
            answered_cases=sum(summary.scores.values()),
            unequal=len({mean.size for mean in summary.groups.means}) > 1,
        )

    def _sample(self, wider: SampleFacts, segment: Segment, digest: str) -> SampleFacts:
        """The queue's own draw from these very cases, or else its wider sample. Never both."""
        row = self._session.get_one(Sample, wider.id)
        for own in row.queue.samples:
            if own.criterion == row.criterion and own.segment_digest == digest:
                return queries.sample_facts(self._session, own, wider.number, self._suite)
        strata, group_sizes = self._strata_within(row, segment)
        cases = self.cases_of(row.id, segment)
        sizes = {case.key: group_sizes.get(case.key, case.row.group_size) for case in cases}
        return self._part(wider, strata, cases, sizes)

    def _part(
        self, wider: SampleFacts, strata: list[Band], cases: list[DrawnCase], sizes: dict[str, int]
    ) -> SampleFacts:
        sign = queries.sign_of(self._session.get_one(Sample, wider.id).queue, self._suite)
        alike = Counter((*case.row[:-1], sizes[case.key], None) for case in cases)
        tallies = [queries.tally_of((*one, count), sign) for one, count in alike.items()]
        part = Part(wider.strata, sizes)
        return replace(wider, strata=strata, tallies=tallies, part=part)

    def _strata_within(self, sample: Sample, segment: Segment) -> tuple[list[Band], dict[str, int]]:
        """With the size within the segment of each picked case's group, where that is smaller."""
        session = self._session
        queue = sample.queue

        def count() -> list[Any]:
            keys = segments.members(session, self._suite, segment)
            groups = segments.groups_within(session, self._suite, keys)
            # The pick from a whole group, if it lies in the segment, is the pick within it too.
            picks = stats.pick_one_each(queue.seed, groups, queue.kept_lots)
            stratum_of, wider_picks = self._drawn_from(sample)
            usable = {key: size for key, size in picks.items() if key in wider_picks}
            strata = _parts(strata_of(sample), stratum_of, usable, len(picks) - len(usable))
            smaller = {key: size for key, size in usable.items() if size != wider_picks[key]}
            return [list(map(asdict, strata)), smaller]

        drawn_from = Suite(queue.run, queue.baseline, sample.criterion)
        strata, smaller = of_finished_runs(
            session, "parts", [drawn_from, self._suite], count, detail=(sample.id, segment)
        )
        return [Band(**band | {"kind": BandKind(band["kind"])}) for band in strata], smaller

    def _drawn_from(self, sample: Sample) -> tuple[dict[str, int], dict[str, int]]:
        """The stratum of each answered case that it could draw, and the pick from each group."""
        session = self._session
        suite = self._suite

        def read() -> tuple[dict[str, int], dict[str, int]]:
            if suite.is_grouped:
                groups = groups_of(session, suite.runs)
                picks = stats.pick_one_each(sample.queue.seed, groups, sample.queue.kept_lots)
            else:
                picks = dict.fromkeys(segments.all_metadata(session, suite), 1)
            return strata_by_case(session, sample), picks

        return held(session, ("strata", sample.id, segments.uids_of(suite)), read)

    def cases_of(self, sample_id: int, segment: Segment | None) -> list[DrawnCase]:
        """The cases that a sample drew or carried, in the segment if there is one."""
        if sample_id not in self._drawn:
            self._drawn[sample_id] = self._read_draws(self._session.get_one(Sample, sample_id))
        cases = self._drawn[sample_id]
        return [case for case in cases if segment is None or segment.holds(case.fields)]

    def _read_draws(self, sample: Sample) -> list[DrawnCase]:
        """With the metadata of the runs being decided, which the queue's own may not share."""
        connection = self._session.connection()
        rows = connection.execute(
            select_draws(sample, Item.case_key, Item.queue_id, *queries.ALIKE)
        )
        drawn = [(key, queue_id, queries.Alike(*alike)) for key, queue_id, *alike in rows]
        keys = select(_Drawn.case_key).join(Draw, Draw.item_id == _Drawn.id)
        fields = segments.metadata_of(
            self._session, self._suite, keys.where(Draw.sample_id == sample.id)
        )
        return [DrawnCase(key, queue_id, row, fields[key]) for key, queue_id, row in drawn]

    def _splits(self, samples: Iterable[SampleFacts], segment: Segment) -> list[tuple[int, int]]:
        split = {
            (case.queue_id, case.key)
            for sample in samples
            if any(tally.split for tally in sample.tallies)
            for case in self.cases_of(sample.id, segment)
            if case.row.state == CaseState.SPLIT
        }
        return sorted(Counter(queue_id for queue_id, _ in split).items())


def _parts(
    strata: list[Band], stratum_of: dict[str, int], picks: dict[str, int], elsewhere: int
) -> list[Band]:
    """Each stratum's part among these picks. An empty part keeps its place, which tallies name."""
    sizes = Counter(stratum_of.get(key) for key in picks)
    parts = []
    for place, band in enumerate(strata):
        size = sizes[None if band.kind == BandKind.UNANSWERED else place]
        stood_for = band.cases and sum(
            n for key, n in picks.items() if stratum_of.get(key) == place
        )
        parts.append(replace(band, size=size, cases=stood_for))
    return [*parts, Band(BandKind.ELSEWHERE, elsewhere)] if elsewhere else parts
