"""How alike two answers are, from 0 to 1. Two empty answers agree."""

from collections.abc import Collection, Hashable

# Start, end (exclusive) and label, in code points. An empty span marks a place, such as a gap.
Span = tuple[int, int, str]


def jaccard(a: Collection[Hashable], b: Collection[Hashable]) -> float:
    either = len({*a, *b})
    return len(set(a) & set(b)) / either if either else 1.0


def exact_f1(a: Collection[Span], b: Collection[Span]) -> float:
    """F1 of spans with the same start, end and label."""
    ours, theirs = _distinct(a), _distinct(b)
    return _f1(len(set(ours) & set(theirs)), len(ours) + len(theirs))


def partial_f1(a: Collection[Span], b: Collection[Span]) -> float:
    """F1 of spans matched one to one: the same label, and an overlap of half of either span."""
    ours, theirs = _distinct(a), _distinct(b)
    candidates = [[i for i, other in enumerate(theirs) if _overlap(span, other)] for span in ours]
    return _f1(_most_matches(candidates), len(ours) + len(theirs))


def _distinct(spans: Collection[Span]) -> list[Span]:
    if any(not 0 <= start <= end for start, end, _ in spans):
        raise ValueError("a span must start at 0 or later, and cannot end before its start")
    return list({(start, end, label) for start, end, label in spans})


def _f1(matches: int, spans: int) -> float:
    return 2 * matches / spans if spans else 1.0


def _overlap(a: Span, b: Span) -> bool:
    shared = min(a[1], b[1]) - max(a[0], b[0])
    return a[2] == b[2] and 2 * shared >= min(a[1] - a[0], b[1] - b[0])


def _most_matches(candidates: list[list[int]]) -> int:
    """A largest matching, by augmenting paths: a greedy one would depend on the spans' order."""
    owners: dict[int, int] = {}
    for newcomer in range(len(candidates)):
        seen: set[int] = set()
        # Each entry is a span that needs a partner, and the changes of owner that led to it.
        waiting: list[tuple[int, dict[int, int]]] = [(newcomer, {})]
        while waiting:
            span, changes = waiting.pop()
            free = next((other for other in candidates[span] if other not in owners), None)
            if free is not None:
                owners |= changes | {free: span}
                break
            waiting += [(owners[o], changes | {o: span}) for o in candidates[span] if o not in seen]
            seen.update(candidates[span])
    return len(owners)
