"""The client of one project on a server.

What reads files is imported where it is used, so that a script which only gates starts quickly.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import parse_qsl, urlsplit

import orjson

from secondread.app.client.polls import await_decision, await_figures
from secondread.app.client.remote import Remote
from secondread.app.client.results import Candidates, Json, Queue, Result, Run, decided
from secondread.app.config import setting

if TYPE_CHECKING:
    from secondread.app.files.bundles import RunFile

# pytest then points at the caller's line, and prints no frame that holds the token.
__tracebackhide__ = True

File = str | PathLike[str]
Records = Iterable[Mapping[str, Any]]


class Frame(Protocol):
    """A data frame of pandas or Polars."""

    @property
    def columns(self) -> Any: ...


class Client:
    """Imports runs, opens queues and reads decisions in one project of a server.

    `token` and `project` default to SECONDREAD_TOKEN and SECONDREAD_PROJECT. A wrong call raises
    `Refusal`, and a server that gives no answer raises `Outage`.
    """

    def __init__(self, url: str, token: str | None = None, *, project: str | None = None) -> None:
        self._remote = Remote(url, token or setting("TOKEN"))
        self.url = self._remote.address
        self.project = project or setting("PROJECT") or "default"

    def __repr__(self) -> str:
        return f"Client({self.url!r}, project={self.project!r})"

    def import_run(
        self, cases: "File | Records | Frame | RunFile", run: str, **options: Any
    ) -> list[Run]:
        """Store every case, or none, and return the run: or the runs, if a file holds several.

        Images go along, from the file's folder, or for records from the current one. `options`
        are what `import` takes as flags, such as `mapping={"output": "reply"}`.
        """
        from secondread.app.client.uploads import run_file
        from secondread.app.files.bundles import packed
        from secondread.app.files.import_options import ImportOptions

        chosen = ImportOptions(**options)
        form = {"run": run, "options": orjson.dumps(chosen).decode()}
        with run_file(cases) as file, packed(file, chosen) as sent:
            files = {"file": (sent.filename, sent.stream)}
            reply = self._remote.call("POST", *self._at("runs"), data=form, files=files)
        return [
            Run(one["name"], self.url + one["url"], one["cases"], one["summary"], one)
            for one in reply["runs"]
        ]

    def gate(
        self,
        run: str,
        policy: File | None = None,
        *,
        wait: float = 0,
        record: bool = False,
        on_wait: Callable[[Json], None] | None = None,
    ) -> Result:
        """Decide whether a run may be released, under a policy file or else the project's policy.

        `wait` is how many seconds people have to decide, and `on_wait` is told once if they are
        waited for. With `record`, the result's `json` holds the decision record. A run that did
        not complete raises `IncompleteRun`.
        """
        return Result(self._decide(("runs", run, "gate"), {}, policy, wait, record, on_wait))

    def compare(
        self,
        run: str,
        baseline: str,
        policy: File | None = None,
        *,
        wait: float = 0,
        record: bool = False,
        on_wait: Callable[[Json], None] | None = None,
    ) -> Result:
        """Decide on a run against a baseline. The rest is as for `gate`."""
        query = {"baseline": baseline}
        return Result(self._decide(("runs", run, "compare"), query, policy, wait, record, on_wait))

    def compare_candidates(
        self,
        runs: Sequence[str],
        baseline: str,
        policy: File | None = None,
        *,
        wait: float = 0,
        record: bool = False,
        on_wait: Callable[[Json], None] | None = None,
    ) -> Candidates:
        """Decide on several runs against one baseline, sharing the error rate among them."""
        query = {"baseline": baseline, "run": runs}
        return Candidates(self._decide(("compare",), query, policy, wait, record, on_wait))

    def open_queue(
        self,
        run: str,
        *,
        baseline: str | None = None,
        reviewers: Sequence[str] | None = None,
        policy: File | None = None,
        candidates: int | None = None,
        **keys: Any,
    ) -> Queue:
        """Open the queue that the policy needs, by default with the last queue's reviewers.

        With further `keys` of a queue file, such as `criterion`, open the one that they describe.
        """
        text = _read(policy) if policy else None
        given = {"run": run, "baseline": baseline, "reviewers": reviewers, "policy": text, **keys}
        given["candidates"] = candidates
        body = {key: value for key, value in given.items() if value is not None}
        path = self._at("queues") if keys else self._at("queues", "needed")
        queue = self._remote.call("POST", *path, json=body)
        return Queue(
            id=queue["id"],
            url=self.url + queue["url"],
            review_url=self.url + queue["review_url"],
            cases=queue["cases"],
            notices=queue["notices"],
            json=queue,
        )

    def breakdown(self, run: str, field: str = "", *, wait: float = 300) -> Json:
        """Each criterion's figures by a metadata field. The server may take `wait` seconds."""
        path = self._at("runs", run, "breakdown")
        return await_figures(lambda: self._remote.call("GET", *path, params={"field": field}), wait)

    def labels(self, queue: Queue | int) -> list[Json]:
        """Every label of a queue, oldest first. Those that count have the `status` "standing"."""
        queue_id = queue.id if isinstance(queue, Queue) else queue
        return list(self._rows(("queues", str(queue_id), "labels"), {}, "labels"))

    def cases(self, run: str, **filters: str | float) -> list[Json]:
        """A run's cases with their scores. `filters` are the run page's, such as `show="fail"`."""
        query = {name: str(value) for name, value in filters.items()}
        return list(self._rows(self._at("runs", run, "cases"), query, "cases"))

    def data_set(self, run: str, **filters: str | float) -> Iterator[Json]:
        """A run's cases as a data set's lines. `filters` are the flags of `secondread cases`."""
        query = {name: str(value) for name, value in filters.items()}
        return self._rows(self._at("runs", run, "dataset"), query, "cases")

    def _at(self, *steps: str) -> tuple[str, ...]:
        return ("projects", self.project, *steps)

    def _decide(
        self,
        steps: Sequence[str],
        query: Mapping[str, str | Sequence[str]],
        policy: File | None,
        wait: float,
        record: bool,
        on_wait: Callable[[Json], None] | None,
    ) -> Json:
        body = {"policy": _read(policy), "source": str(policy)} if policy else None
        method = "POST" if body else "GET"

        def ask(**more: str) -> Json:
            path = self._at(*steps)
            reply: Json = self._remote.call(method, *path, json=body, params={**query, **more})
            return reply

        if not record:
            return decided(await_decision(ask, wait, on_wait))
        if wait:
            await_decision(ask, wait, on_wait)
        return decided(ask(record="true"))

    def _rows(self, path: Sequence[str], query: dict[str, str], key: str) -> Iterator[Json]:
        while True:
            page = self._remote.call("GET", *path, params=query, repeatable=True)
            yield from page[key]
            if not page["next"]:
                return
            query = dict(parse_qsl(urlsplit(page["next"]).query))


def _read(policy: File) -> str:
    from secondread.app.files.settings import read_settings_text

    return read_settings_text(Path(policy))
