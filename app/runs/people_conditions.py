"""Conditions on a case by what people said of its answer, in any queue that held it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Select, Text, or_, select, type_coerce
from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.models import (
    AddedReason,
    Case,
    Item,
    ItemValue,
    Label,
    Queue,
    QueueStatus,
    Resolution,
    Run,
    Source,
)
from secondread.app.questions.paired_verdict import RUNS
from secondread.app.wording import examples


@dataclass(frozen=True)
class PeopleOn:
    run: Run
    criterion: str | None
    with_local: bool = False

    def gave(self, *, passed: bool) -> ColumnElement[bool]:
        is_it = ItemValue.value == float(passed)
        in_pairs = [self._in_pairs(side, passed) for side in RUNS if self._pairs_with_it_as(side)]
        if in_pairs and not self._asking("verdict"):
            return or_(*in_pairs)
        return or_(self._valued("verdict", is_it), *in_pairs)

    def scored_at_most(self, score: float) -> ColumnElement[bool]:
        return self._valued("score", ItemValue.value <= score)

    def gave_reason(self, reason: str | None = None) -> ColumnElement[bool]:
        """That reason or, with None, any: with a label, or added afterwards."""
        added = select(AddedReason.reason).where(
            AddedReason.project_id == self.run.project_id,
            AddedReason.identity == Case.identity,
            AddedReason.criterion == self.criterion,
        )
        if reason is None:
            pair = orjson.dumps([self.criterion]).decode().removesuffix("]") + ","
        else:
            pair = orjson.dumps([self.criterion, reason]).decode()
            added = added.where(AddedReason.reason == reason)
        says_it = type_coerce(Label.reasons, Text).contains(pair, autoescape=True)
        labels = self._items(self._asking("verdict")).join(Label).where(Label.standing, says_it)
        return or_(labels.exists(), added.correlate(Case).exists())

    def noted(self, text: str) -> ColumnElement[bool]:
        items = self._items(list(self._questions))
        labels = items.join(Label).where(Label.standing)
        resolutions = items.join(Resolution, Resolution.id == Item.resolution_id)
        return or_(
            labels.where(Label.note.icontains(text, autoescape=True)).exists(),
            resolutions.where(Resolution.note.icontains(text, autoescape=True)).exists(),
        )

    def criteria(self, question_type: str) -> list[str]:
        """What the project's queues have asked in that way."""
        own = (asked for is_own, asked in self._questions.values() if is_own)
        names = (name for asked in own for name in asked if asked[name] == question_type)
        return list(dict.fromkeys(names))

    def _valued(self, question_type: str, condition: ColumnElement[bool]) -> ColumnElement[bool]:
        queues = self._asking(question_type)
        scored = self.run.criterion(self.criterion)
        if not queues and not (scored and scored.question_type == question_type):
            asked = self.criteria(question_type)
            raise Refusal(
                f"People have been asked for no {question_type} on '{self.criterion or ''}'."
                + (f" They have on: {examples(asked)}." if asked else "")
            )
        valued = self._items(queues).join(ItemValue)
        return valued.where(ItemValue.question == self.criterion, condition).exists()

    def _in_pairs(self, side: str, passed: bool) -> ColumnElement[bool]:
        """A pair's value is a difference, so one answer's verdict is the one that nobody denies."""
        name = re.escape(orjson.dumps(self.criterion).decode())
        denial = rf'{name}:\{{[^}}]*"{side}":"{"fail" if passed else "pass"}"'

        def denies(given: type[Label | Resolution]) -> Select[Any]:
            says_so = type_coerce(given.answers, Text).regexp_match(denial)
            return select(given.id).where(says_so).correlate(Item)

        by_label = denies(Label).where(Label.item_id == Item.id, Label.standing)
        by_resolution = denies(Resolution).where(Resolution.id == Item.resolution_id)
        valued = select(Item.id).join(ItemValue).correlate(Case)
        return valued.where(
            Item.queue_id.in_(self._pairs_with_it_as(side)),
            Item.case_key == Case.key,
            ItemValue.question == self.criterion,
            ItemValue.value.is_not(None),
            ~by_resolution.exists(),
            or_(Item.resolution_id.is_not(None), ~by_label.exists()),
        ).exists()

    def _pairs_with_it_as(self, side: str) -> list[int]:
        """The queues that asked for a verdict on both answers, with this run's on that side."""
        if not (asking := self._asking("paired_verdict")):
            return []
        run_id = Queue.baseline_id if side == "baseline" else Queue.run_id
        on_these = select(Queue.id).join(Run, Run.id == run_id).filter_by(digest=self.run.digest)
        return list(self._session.scalars(on_these.where(Queue.id.in_(asking))))

    @property
    def _session(self) -> Session:
        session = Session.object_session(self.run)
        assert session
        return session

    def _items(self, queues: list[int]) -> Select[Any]:
        same = (Item.fingerprint == Case.fingerprint, Item.identity == Case.identity)
        # Adding zero keeps the planner on the fingerprint's index.
        return select(Item.id).where(*same, (Item.queue_id + 0).in_(queues)).correlate(Case)

    def _asking(self, question_type: str) -> list[int]:
        return [
            queue_id
            for queue_id, (_, asked) in self._questions.items()
            if asked.get(self.criterion or "") == question_type
        ]

    @cached_property
    def _questions(self) -> dict[int, tuple[bool, dict[str, str]]]:
        """By queue: whether it is of the run's project, and its questions' types by name."""
        queues = select(Queue.id, Queue.project_id, Queue.settings).order_by(Queue.id)
        queues = queues.where(Queue.status.in_([QueueStatus.OPEN, QueueStatus.CLOSED]))
        if not self.with_local:
            queues = queues.where(Queue.source != Source.LOCAL)
        return {
            queue_id: (
                project_id == self.run.project_id,
                {one["name"]: one["type"] for one in orjson.loads(settings)["questions"]},
            )
            for queue_id, project_id, settings in self._session.execute(queues)
        }
