"""Telling a service that is down from cases that it cannot serve."""

import math
import time


class Health:
    """What calls have shown of one service: an endpoint, or a user's function.

    A call that was not served is in doubt until the service serves one that began after it.
    Only then is its case to blame. Times are those of `time.monotonic`.
    """

    def __init__(self) -> None:
        self.last_error = ""
        self._newest_served = -math.inf
        # When each call in doubt began, and when it was given up.
        self._in_doubt: list[tuple[float, float]] = []

    def note_served(self, began: float) -> None:
        self._newest_served = max(self._newest_served, began)
        if self._in_doubt:
            self._in_doubt = [call for call in self._in_doubt if not self.served_since(call[0])]

    def note_unserved(self, began: float, error: str) -> None:
        if not self.served_since(began):
            self._in_doubt.append((began, time.monotonic()))
            self.last_error = error

    def served_since(self, moment: float) -> bool:
        return self._newest_served > moment

    @property
    def calls_in_doubt(self) -> int:
        return len(self._in_doubt)

    @property
    def failed_probes(self) -> int:
        """The calls in doubt that began after the first was given up.

        Those before may be neighbours in the data set that share a fault. These are drawn from
        all over it.
        """
        if not self._in_doubt:
            return 0
        _, first_given_up = self._in_doubt[0]
        return sum(began >= first_given_up for began, _ in self._in_doubt)
