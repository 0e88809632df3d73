"""Where to read the failures behind a rule or a notice."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote, urlencode

from secondread.app.wording import NOT_GIVEN

MOST_LINKS = 6


class CaseLink(NamedTuple):
    text: str
    path: str


def case_links(
    project: str,
    run: str,
    criterion: str,
    read_from: str,
    where: Mapping[str, Sequence[str | None]] | None,
) -> list[CaseLink]:
    """People's failures come with reasons. Pages filter by one value, so each has its own link."""
    page = f"/projects/{quote(project, safe='')}/runs/{quote(run, safe='')}"
    asked = {"criterion": criterion}
    if read_from == "people":
        page += "/reasons"
        text = "Why answers fail"
    else:
        asked["show"] = "fail"
        text = "The failed cases"
    if not where:
        return [CaseLink(text, f"{page}?{urlencode(asked)}")]
    field, values = list(where.items())[-1]
    return [
        CaseLink(
            f"{text} where {field} is {value}",
            f"{page}?{urlencode(asked | {'field': field, 'value': value})}",
        )
        for value in (one or NOT_GIVEN for one in values[:MOST_LINKS])
    ]
