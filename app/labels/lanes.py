"""The order in which cases are served.

A case with a free place waits in a lane under a turn number, and a reviewer's cursor in each lane
only moves forward. A case whose places come back takes a new turn, so that everyone meets it again.
Finding the next case therefore costs the same in any queue, however much of it is done.
"""

from secondread.app.models import Item, Lane, Queue
from secondread.app.queues.settings import settings_of


def set_places(queue: Queue, item: Item, *, wanted: int, leases: int) -> None:
    """The one place that changes how many labels a case still wants, or who holds it."""
    free = max(0, wanted - leases)
    settings = settings_of(queue)
    urgent = settings.overlap_first and item.overlap
    least = None if urgent else settings.coverage.num_annotators_per_item.min
    can_wait = least is not None and item.filled + leases >= least
    if free > item.free or (free and can_wait != (item.lane == Lane.LATER)):
        queue.turns += 1
        item.lane = (Lane.LATER if can_wait else Lane.RETURNED).value
        item.turn = queue.turns
    if wanted != item.wanted:
        queue.wanted += wanted - item.wanted
    item.wanted = wanted
    item.leases = leases
    item.free = free
