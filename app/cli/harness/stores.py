"""The workspace that a harness reads and writes: the local one, or one behind --server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import orjson
from sqlalchemy.orm import Session

from secondread.app.cli.context import local_session
from secondread.app.cli.server_options import Server
from secondread.app.files.images import Image, from_data_url
from secondread.app.files.records import CaseRecord
from secondread.app.models import Run, RunState
from secondread.app.projects import find_project
from secondread.app.runs import diagnoses, executions, stored_cases
from secondread.app.runs.diagnosis_report import Report
from secondread.app.runs.executions import Begun, Plan
from secondread.app.runs.images import find_image
from secondread.app.runs.queries import find_run
from secondread.app.runs.stored_cases import Answers, RunFacts

REQUEST_BYTES = 10_000_000


class RunStore(Protocol):
    def begin(self, plan: Plan) -> Begun: ...
    def append(self, execution: int, first: int, cases: Sequence[CaseRecord]) -> None: ...
    def finish(self, execution: int, state: str) -> RunFacts: ...
    def answers(self, run: str, start: int, failed_on: str | None) -> Answers: ...
    def image(self, run: str, digest: str) -> Image | None: ...
    def charge_reruns(self, run: str, reruns: int) -> None: ...
    def add_diagnosis(self, run: str, report: Report) -> None: ...


class LocalRunStore:
    def __init__(self, session: Session, project: str) -> None:
        self._session = session
        self._engine = session.get_bind()
        self._project_name = project
        self._project = find_project(session, project)

    def begin(self, plan: Plan) -> Begun:
        return executions.begin(self._session, self._project, plan)

    def append(self, execution: int, first: int, cases: Sequence[CaseRecord]) -> None:
        with self._transaction() as session:
            executions.append(session, execution, first, cases)

    def finish(self, execution: int, state: str) -> RunFacts:
        with self._transaction() as session:
            return stored_cases.facts_of(executions.finish(session, execution, RunState(state)))

    def answers(self, run: str, start: int, failed_on: str | None) -> Answers:
        return stored_cases.answers_of(self._session, self._run(run), start, failed_on)

    def image(self, run: str, digest: str) -> Image | None:
        # Judges ask from threads of their own, while cases are being stored.
        with Session(self._engine) as session:
            found = find_run(session, find_project(session, self._project_name), run)
            return find_image(session, digest, found)

    def charge_reruns(self, run: str, reruns: int) -> None:
        with self._transaction() as session:
            diagnoses.charge_reruns(session, self._run(run), reruns)

    def add_diagnosis(self, run: str, report: Report) -> None:
        with self._transaction() as session:
            diagnoses.add_diagnosis(session, self._run(run), report)

    def _run(self, name: str) -> Run:
        return find_run(self._session, self._project, name)

    @contextmanager
    def _transaction(self) -> Iterator[Session]:
        """Half a batch must not be committed by the call that then records the error."""
        try:
            yield self._session
            self._session.commit()
        except BaseException:
            self._session.rollback()
            raise


class RemoteRunStore:
    def __init__(self, server: Server, project: str) -> None:
        self._remote = server.api()
        self._project = ("projects", project)

    def begin(self, plan: Plan) -> Begun:
        reply = self._remote.call("POST", *self._project, "executions", json=plan.model_dump())
        return Begun.model_validate(reply)

    def append(self, execution: int, first: int, cases: Sequence[CaseRecord]) -> None:
        body = orjson.dumps({"first": first, "cases": cases})
        if len(cases) > 1 and (
            len(body) > REQUEST_BYTES or len(cases) > executions.MOST_CASES_A_CALL
        ):
            half = len(cases) // 2
            self.append(execution, first, cases[:half])
            self.append(execution, first + half, cases[half:])
        else:
            path = ("executions", execution, "cases")
            self._remote.call("POST", *path, json=orjson.Fragment(body), repeatable=True)

    def finish(self, execution: int, state: str) -> RunFacts:
        path = ("executions", execution, "end")
        reply = self._remote.call("POST", *path, json={"state": state}, repeatable=True)
        return RunFacts.model_validate(reply)

    def answers(self, run: str, start: int, failed_on: str | None) -> Answers:
        query: dict[str, str | int] = {"start": start, "failed_on": failed_on or ""}
        reply = self._remote.call("GET", *self._project, "runs", run, "answers", params=query)
        return Answers.model_validate(reply)

    def image(self, run: str, digest: str) -> Image | None:
        path = (*self._project, "runs", run, "images", digest)
        url = self._remote.call("GET", *path, repeatable=True)["data_url"]
        return from_data_url(url) if url else None

    def charge_reruns(self, run: str, reruns: int) -> None:
        self._remote.call("POST", *self._project, "runs", run, "reruns", json={"cases": reruns})

    def add_diagnosis(self, run: str, report: Report) -> None:
        path = (*self._project, "runs", run, "diagnoses")
        self._remote.call("POST", *path, json=report.model_dump())


@contextmanager
def open_store(project: str, server: Server | None) -> Iterator[RunStore]:
    if server:
        yield RemoteRunStore(server, project)
    else:
        with local_session() as session:
            yield LocalRunStore(session, project)


def read_run(store: RunStore, run: str, failed_on: str | None = None) -> Answers:
    whole = page = store.answers(run, 0, failed_on)
    while page.following is not None:
        page = store.answers(run, page.following, failed_on)
        whole.cases += page.cases
    return whole
