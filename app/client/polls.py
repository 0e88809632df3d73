"""Waiting for people to decide, on a local workspace or a remote one."""

import time
from collections.abc import Callable

from secondread.app.client.results import Json
from secondread.app.errors import Outage

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 10


def await_decision(
    ask: Callable[[], Json], seconds: float, on_wait: Callable[[Json], None] | None = None
) -> Json:
    """Ask until there is nothing to wait for, or the time is up, and return the last answer.

    An outage on the way is outlasted. One at the start or the end is raised, because an older
    answer may no longer be true.
    """
    give_up = time.monotonic() + seconds
    result = ask()
    if on_wait and seconds > 0 and may_yet_be_decided(result):
        on_wait(result)
    pause = FIRST_PAUSE_SECONDS
    outage = None
    while may_yet_be_decided(result) and (left := give_up - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, LONGEST_PAUSE_SECONDS)
        try:
            result = ask()
            outage = None
        except Outage as error:
            outage = error
    if outage:
        raise outage
    return result


def await_figures(ask: Callable[[], Json], seconds: float) -> Json:
    """Ask until the worker's result is current, or newer than the one that it had at first."""
    give_up = time.monotonic() + seconds
    first = result = ask()
    while not result["current"] and result.get("as_of") == first.get("as_of"):
        if time.monotonic() > give_up:
            raise Outage("The server's worker has not worked out these figures. Is it running?")
        time.sleep(2 * FIRST_PAUSE_SECONDS)
        result = ask()
    return result


def may_yet_be_decided(result: Json) -> bool:
    if "candidates" in result:
        return any(map(may_yet_be_decided, result["candidates"]))
    if result["decision"] is None:
        return bool(result["run_status"] == "RUNNING")
    if result["decision"] == "FAIL":
        return False
    steps = [rule["next_step"] for rule in result["rules"] if rule["decision"] != "PASS"]
    # A step with no action needs a new run or policy. Someone who is blind is shown no step.
    return any(step is None or step["action"] for step in steps)
