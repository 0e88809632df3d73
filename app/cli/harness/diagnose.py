import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

import click

from secondread.app.cli.harness.commands import config_option
from secondread.app.cli.harness.execution import evaluator_part
from secondread.app.cli.harness.progress import live_progress, show_line
from secondread.app.cli.harness.stores import RunStore, open_store, read_run
from secondread.app.cli.options import json_option, project_option
from secondread.app.cli.output import say, say_json
from secondread.app.cli.server_options import Server, server_options
from secondread.app.errors import Outage, Refusal
from secondread.app.files.image_marks import digests_in
from secondread.app.files.records import CaseRecord
from secondread.app.harness.config import checked_target
from secondread.app.harness.datasets import dataset_images, read_dataset
from secondread.app.harness.diagnosis import ASSUMPTIONS, Change, open_diagnostician
from secondread.app.harness.gold import add_texts, named_gold
from secondread.app.harness.image_supply import ImageSupply
from secondread.app.harness.setups import Setup, read_setup
from secondread.app.runs.diagnosis_report import Intervention, Report
from secondread.app.runs.executions import SYSTEM
from secondread.app.runs.stored_cases import Answers
from secondread.app.wording import examples

IDS_SHOWN = 30


@click.command()
@click.argument("run")
@click.option("--intervention", type=click.Choice(get_args(Intervention)), required=True)
@click.option("--criterion", required=True, help="The pass/fail criterion that cases failed.")
@click.option("--top-k", type=click.IntRange(1), help="For top-k.  [default: twice the system's]")
@click.option("--reranker", type=checked_target, metavar="MODULE:FUNCTION", help="For reranker.")
@config_option
@json_option
@project_option
@server_options
def diagnose(
    run: str,
    intervention: Intervention,
    criterion: str,
    top_k: int | None,
    reranker: str | None,
    config: Path,
    as_json: bool,
    project: str,
    server: Server | None,
) -> None:
    """Rerun a RAG system's failed cases under an intervention, and unchanged as a control."""
    if (intervention == "reranker") != (reranker is not None):
        raise Refusal("--intervention reranker and --reranker MODULE:FUNCTION go together.")
    if top_k and intervention != "top-k":
        raise Refusal("--top-k is only for --intervention top-k.")
    setup = read_setup(config, show_line)
    with open_store(project, server) as store:
        report = diagnose_run(store, setup, run, criterion, Change(intervention, top_k, reranker))
    if as_json:
        factors = [group.model_dump() for group in report.factors]
        say_json({"run": run, **report.model_dump(), "factors": factors})
    else:
        _print(report)


def diagnose_run(store: RunStore, setup: Setup, run: str, criterion: str, change: Change) -> Report:
    """The report is stored with the run, unless no case failed."""
    described = change.describe(setup.rag)
    evaluator = setup.evaluator(criterion)
    failed = read_run(store, run, criterion)
    facts = failed.run
    scored = next(each for each in facts.criteria if each.name == criterion)
    if facts.state != "COMPLETE":
        raise Refusal(f"Run '{run}' is {facts.state}. Only a complete run can be diagnosed.")
    if scored.numeric or getattr(evaluator, "scale", None):
        raise Refusal(f"'{criterion}' is a score, and a diagnosis needs pass or fail.")
    report = Report(
        criterion=criterion,
        intervention=change.intervention,
        change=described,
        left_out=facts.total - scored.scored_count,
        assumptions=ASSUMPTIONS,
        findings=[],
    )
    if not facts.digests.get(SYSTEM):
        report.assumptions.append("The configured system is the one that gave these answers.")
    if failed.cases:
        images = dataset_images(setup) if setup.config.dataset else ImageSupply()
        setup = setup.with_images(replace(images, stored=partial(store.image, run)))
        failed.cases = _as_asked(setup, failed.cases)
        asyncio.run(_examine(store, setup, failed, change, report))
        store.add_diagnosis(run, report)
    return report


def _as_asked(setup: Setup, cases: list[CaseRecord]) -> list[CaseRecord]:
    """A stored input has marks where the system was given images."""
    marked = {case.id for case in cases if digests_in(case.input)}
    dataset = setup.config.dataset
    has_dataset = marked and dataset and setup.locate(dataset.file).exists()
    asked = {case.id: case for case in read_dataset(setup)} if has_dataset else {}
    return [
        setup.images.as_asked(case, asked.get(case.id)) if case.id in marked else case
        for case in cases
    ]


async def _examine(
    store: RunStore, setup: Setup, failed: Answers, change: Change, report: Report
) -> None:
    gold = named_gold(failed.cases)
    if change.intervention == "gold-context":
        add_texts(gold, setup.locate(setup.rag.corpus) if setup.rag.corpus else None)
    async with open_diagnostician(
        setup, setup.evaluator(report.criterion), change
    ) as diagnostician:
        now = {
            SYSTEM: setup.system_digest,
            evaluator_part(report.criterion): diagnostician.evaluator.version,
        }
        then = failed.run.digests
        if changed := [part for part, digest in now.items() if then.get(part, digest) != digest]:
            raise Refusal(
                f"The control must be the run unchanged, and {setup.path} has changed"
                f" {' and '.join(changed)} since run '{failed.run.name}'."
            )
        store.charge_reruns(failed.run.name, 2 * len(gold))
        with live_progress(len(failed.cases), 0, str) as advance:
            report.findings = await diagnostician.examine(failed.cases, gold, advance)
    rerun = [finding for finding in report.findings if finding.case_id in gold]
    if all(finding.control is None for finding in rerun):
        raise Outage(f"No rerun gave a result, so there is no diagnosis. {rerun[0].note}")


def _print(report: Report) -> None:
    if not report.findings:
        say(f"No case failed {report.criterion}, so there is nothing to diagnose.")
        return
    say(f"{report.criterion}: {report.summary}", bold=True)
    for group in report.factors:
        say(f"\n{group.count:>5,}  {group.name}", bold=bool(group.count))
        if group.count:
            say(f"       {group.meaning}")
        for note, ids in group.cases.items():
            say(f"       {f'{note}: ' if note else ''}{examples(ids, IDS_SHOWN)}")
    say(f"\n{report.caution} It assumes:")
    for assumption in report.assumptions:
        say(f"  - {assumption}")
