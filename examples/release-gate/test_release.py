"""A test that passes once people have found this build good enough to release."""

import os
from pathlib import Path

import pytest
from system import answers

import secondread

POLICY = Path(__file__).with_name("release.yaml")


@pytest.fixture
def decision():
    """In a fixture, so that pytest reports a server that is down as an error and not a failure."""
    client = secondread.Client(os.environ["SERVER"], os.environ["SECONDREAD_TOKEN"])
    [run] = client.import_run(answers(), run=os.environ["RUN"])
    if client.gate(run.name, POLICY).needs_queue:
        client.open_queue(run.name, policy=POLICY, reviewers=os.environ["REVIEWERS"].split(","))
    return client.gate(run.name, POLICY, wait=float(os.environ.get("WAIT", 3600)))


def test_build_may_be_released(decision):
    assert decision.passed, str(decision)
