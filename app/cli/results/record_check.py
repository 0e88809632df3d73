"""Verifying a decision record's file: its JSON and, if it is a page, what the page says."""

import json
from typing import Any

from secondread.app.errors import Refusal
from secondread.app.results.records.verify import Verification, verify
from secondread.app.web.results.record_file import AFTER_JSON, BEFORE_JSON, page_for


def verify_text(text: str, source: str) -> Verification:
    if not text.lstrip().startswith("<"):
        return verify(_parsed(text, source), source)
    before, marker, rest = text.partition(BEFORE_JSON)
    if not marker:
        raise Refusal(f"{source} is not a decision record.")
    data, _, after = rest.partition(AFTER_JSON)
    found = verify(_parsed(data, source), source)
    if not found.is_current:
        found.not_replayed.append(
            f"The page's own text, which Secondread {found.record.secondread} wrote: "
            "go by what is printed here."
        )
    elif not found.problems:
        same = _words(before + after) == _words(page_for(found.record, ""))
        found.check("The page", [] if same else ["it does not show what its JSON holds"])
    return found


def _words(page: str) -> list[str]:
    """Without the stylesheet, and whatever became of the line ends."""
    head, _, rest = page.partition("<style>")
    return (head + rest.partition("</style>")[2]).split()


def _parsed(text: str, source: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"{source} is not a decision record: its JSON cannot be read ({error})."
        ) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A reader would see the first of two equal keys, and the replay the second."""
    content = dict(pairs)
    if len(content) < len(pairs):
        raise ValueError("an object has the same key twice")
    return content
