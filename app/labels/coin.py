"""The coin that decides which run a reviewer sees as A."""

import hmac

from secondread.app.models import Queue


def opaque_id(queue: Queue, purpose: str, reviewer_id: int, item_id: int) -> bytes:
    message = f"{purpose}:{reviewer_id}:{item_id}".encode()
    return hmac.digest(queue.coin_secret.encode(), message, "sha256")


def candidate_first(queue: Queue, reviewer_id: int, item_id: int) -> bool:
    """Drawn from the queue's secret, so a reload or a second sheet shows the same order."""
    return bool(opaque_id(queue, "coin", reviewer_id, item_id)[0] & 1)
