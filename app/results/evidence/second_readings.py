"""Failures and splits from reading again an answer whose first reading a sample carries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from secondread.app.models import CaseState, Draw, Item, ItemValue, Sample, Source
from secondread.app.queues.settings import rubric_words, settings_of
from secondread.app.queues.strata import CARRIED_ROUND, BandKind, size_of
from secondread.app.results.evidence import queries
from secondread.app.results.evidence.facts import SampleFacts
from secondread.app.runs.suite import Suite

_Carrying = aliased(Draw)
_First = aliased(Item)


def doubted_when_read_again(
    session: Session, suite: Suite, samples: Sequence[SampleFacts], *, with_local: bool
) -> list[SampleFacts]:
    """The samples of other runs that hold such cases, with only those as their `values`.

    A rate must take the first reading alone, for the worse of two is biased. A count must not.
    """
    own_queues = {sample.queue_id for sample in samples}
    doubted: dict[Sample, dict[str, float | None]] = defaultdict(dict)
    for facts in samples:
        if not size_of(facts.strata, BandKind.CARRIED):
            continue
        carrying = session.get_one(Sample, facts.id)
        for again, key, value in _doubted_elsewhere(session, carrying):
            queue = again.queue
            if (
                queue.id not in own_queues
                and queue.project_id == carrying.queue.project_id
                and (with_local or queue.source != Source.LOCAL)
                and queries.counts_in(suite.run.project, settings_of(queue))
                and rubric_words(again) == rubric_words(carrying)
            ):
                doubted[again][key] = value
    return [
        replace(queries.sample_facts(session, again, 1, Suite(again.queue.run)), values=values)
        for again, values in doubted.items()
    ]


def _doubted_elsewhere(
    session: Session, carrying: Sample
) -> list[tuple[Sample, str, float | None]]:
    """Any sample's fails and splits on the answers that this one carries, read another time."""
    same_answer = (Item.fingerprint == _First.fingerprint) & (Item.identity == _First.identity)
    query = (
        select(Sample, _First.case_key, ItemValue.value)
        .select_from(_Carrying)
        .join(_First, _First.id == _Carrying.item_id)
        .join(Item, same_answer & (Item.id != _First.id) & (Item.case_key == _First.case_key))
        .join(ItemValue, ItemValue.item_id == Item.id)
        .join(Draw, Draw.item_id == Item.id)
        .join(Sample, Sample.id == Draw.sample_id)
        .where(_Carrying.sample_id == carrying.id, _Carrying.round == CARRIED_ROUND)
        .where(Sample.criterion == carrying.criterion, Sample.question_type == "verdict")
        .where(Draw.round != CARRIED_ROUND, Draw.round <= Sample.round)
        .where(ItemValue.question == carrying.criterion)
        .where((ItemValue.value < 1) | (ItemValue.state == CaseState.SPLIT))
        .order_by(Sample.id, Item.id)
    )
    return [(again, key, value) for again, key, value in session.execute(query)]
