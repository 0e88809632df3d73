"""Which reviewers can give the labels still due, within their quotas and once a case each.

This is a maximum flow from reviewers to cases. Cases that are alike are one node, so its size
follows from the number of reviewers and hardly from that of cases.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

_SOURCE, _SINK = 0, 1


class Need(NamedTuple):
    """So many `cases` each want so many `labels`, from anyone but the reviewers in `done_by`."""

    cases: int
    labels: int
    done_by: frozenset[int]


class Matching:
    """A way to give as many labels as can be. `rooms` has the cases that each reviewer may take."""

    def __init__(self, needs: Sequence[Need], rooms: Mapping[int, int]) -> None:
        # Imported here, because a queue with no quotas never needs them.
        import numpy as np
        from scipy.sparse import csgraph, csr_array

        self._nodes = {reviewer: node for node, reviewer in enumerate(rooms, 2)}
        self._first_need = 2 + len(rooms)
        edges = [(_SOURCE, self._nodes[reviewer], room) for reviewer, room in rooms.items()]
        for node, need in enumerate(needs, self._first_need):
            edges.append((node, _SINK, need.cases * need.labels))
            free = (own for reviewer, own in self._nodes.items() if reviewer not in need.done_by)
            edges += [(own, node, need.cases) for own in free]
        tails, heads, capacities = np.array(edges, dtype=np.int32).reshape(-1, 3).T
        size = self._first_need + len(needs)
        self._needs = needs
        self._capacity = csr_array((capacities, (tails, heads)), shape=(size, size))
        found = csgraph.maximum_flow(self._capacity, _SOURCE, _SINK)
        self._flow = found.flow
        self.labels = int(found.flow_value)

    def shares(self, reviewer: int) -> list[int]:
        """How many cases of each need the reviewer takes."""
        taken: list[int] = self._flow[[self._nodes[reviewer]]].toarray()[0].tolist()
        return taken[self._first_need :]

    def harmless(self, reviewer: int) -> set[int]:
        """The indexes of the needs of which the reviewer can take a case, and lose no label.

        An unused edge is in some maximum flow just if it lies on a cycle of the residual graph
        (Régin 1994).
        """
        from scipy.sparse import csgraph

        residual = (self._capacity - self._flow) > 0
        _, parts = csgraph.connected_components(residual, connection="strong")
        own_part = parts[self._nodes[reviewer]]
        shares = self.shares(reviewer)
        return {
            index
            for index, need in enumerate(self._needs)
            if reviewer not in need.done_by
            and (shares[index] or parts[self._first_need + index] == own_part)
        }
