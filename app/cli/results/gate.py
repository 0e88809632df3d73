"""`gate` and `compare`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from secondread.app.cli.results.decision_text import Origin
from secondread.app.cli.results.gate_options import GateOptions, deciding_options, policy_path
from secondread.app.cli.server_options import Server


@click.command()
@click.argument("run")
@deciding_options
def gate(run: str, **options: Any) -> int:
    """Decide whether RUN may be released.

    Exits 0 on PASS, 1 on FAIL, 2 on a wrong call or policy, 3 on INSUFFICIENT_EVIDENCE,
    4 on MANUAL_REVIEW, and 5 if the run did not complete or something broke.
    """
    return _decide([run], None, GateOptions(**options))


@click.command()
@click.option("--baseline", required=True, metavar="RUN", help="The run to compare with.")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@deciding_options
def compare(runs: tuple[str, ...], baseline: str, **options: Any) -> int:
    """Decide on each RUN against a baseline. Exits as `gate` does.

    Several runs share the policy's error rate, and exit with the worst of their codes: 0 means
    that none is blocked. --record then writes a numbered file for each.
    """
    return _decide(runs, baseline, GateOptions(**options))


def _decide(runs: Sequence[str], baseline: str | None, asked: GateOptions) -> int:
    """Most of either way's time is its imports, so neither loads the other's."""
    if asked.server:
        return _decide_on(asked.server, runs, baseline, asked)
    from secondread.app.cli.results.local_gate import decide_locally

    return decide_locally(runs, baseline, asked)


def _decide_on(
    server: Server, runs: Sequence[str], baseline: str | None, asked: GateOptions
) -> int:
    from secondread import IncompleteRun

    client = server.client(asked.project)
    ask: partial[Any]
    if baseline is None:
        ask = partial(client.gate, runs[0])
    elif len(runs) == 1:
        ask = partial(client.compare, runs[0], baseline)
    else:
        ask = partial(client.compare_candidates, runs, baseline)
    policy = policy_path(asked.policy, comparing=baseline is not None)
    try:
        result = ask(policy, wait=asked.wait, record=bool(asked.record), on_wait=asked.on_wait).json
    except IncompleteRun as incomplete:
        result = incomplete.json
    return asked.report(result, Origin(asked.project, address=client.url))
