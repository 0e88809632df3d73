"""Keys on a calibration queue, where one reviewer is steady, one learns and one drifts."""

from datetime import timedelta

from sqlalchemy import select

from secondread.app.demo.release import OLD
from secondread.app.demo.stage import Stage
from secondread.app.models import Item
from secondread.app.queues.blindfold import Blindfold
from secondread.app.review.keys import open_keyring

CASES_A_MONTH = 25
# The share of slips in each month, oldest first.
SLIPS = {
    "ana": (0.04, 0.04, 0.04, 0.04),
    "ben": (0.35, 0.2, 0.1, 0.03),
    "chidi": (0, 0.1, 0.2, 0.35),
}
MONTHS = 4


def add(stage: Stage) -> None:
    queue = stage.open(
        "Monthly calibration",
        OLD,
        kind="annotation",
        cases=_unlabelled(stage)[: MONTHS * CASES_A_MONTH],
        reviewers=list(SLIPS),
        num_annotators_per_item=len(SLIPS),
    )
    keyring = open_keyring(stage.session, queue, "correct", stage.owner, Blindfold())
    # Some are left for a visitor to key.
    for item in stage.random.sample(stage.items(queue), queue.item_count - 10):
        keyring.set(item, stage.verdicts(OLD)(item.case_key))
    for name, by_month in SLIPS.items():
        for month, slips in enumerate(by_month, 1):
            for label in stage.label(queue, name, stage.verdicts(OLD, slips), most=CASES_A_MONTH):
                label.created_at -= timedelta(days=30.5 * (MONTHS - month))


def _unlabelled(stage: Stage) -> list[str]:
    """Only a first verdict meets a key, so these are answers that no other queue holds."""
    drawn = set(stage.session.scalars(select(Item.case_key).where(Item.filled > 0)))
    return [case for case in stage.truth[OLD] if case not in drawn]
