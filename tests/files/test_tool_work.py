"""Context, tool calls and images in the exports of other tools.

Inspect AI 0.3.299, promptfoo 0.120.19 and DeepEval 4.3.1 wrote the files in tool_exports, from
synthetic cases and mock models. Only their white space was changed.
"""

import io
import json
from pathlib import Path

import pytest
from sqlalchemy import select

from secondread.app.files.image_marks import digests_in
from secondread.app.files.runs import read_runs
from secondread.app.models import Case

EXPORTS = Path(__file__).parent / "tool_exports"
PHOTO = "data:image/png;base64,iVBORw0KGgo"
PASSAGES = [{"text": "Orders ship in two days."}]
FOUND = {"tool": "find_order", "arguments": {"id": 7}, "result": {"status": "sent"}}


def run_of(name, content=None):
    [run] = read_runs(io.BytesIO(content or (EXPORTS / name).read_bytes()), name)
    return run


@pytest.mark.parametrize("name", ["inspect.json", "inspect.eval"])
def test_inspect_keeps_tool_calls_and_images(name):
    [case] = run_of(name).cases
    assert case.input[0]["content"].startswith(f"Where is this order?\n![]({PHOTO}")
    assert (case.output, case.scores["includes"].deterministic) == ("It was sent.", True)
    failed, found = case.steps
    assert (failed["arguments"], failed["error"]) == ({"id": 8}, "No such order")
    assert found["result"].startswith("Order 7 was sent on Monday.")


def test_inspect_says_what_it_left_out():
    log = json.loads((EXPORTS / "inspect.json").read_text())
    sample = log["samples"][0]
    sample["input"][0]["content"] = [{"type": "audio", "audio": "call.mp3"}]
    sample["messages"][1]["content"] = [{"type": "reasoning", "reasoning": "Hm."}]
    notes = " ".join(run_of("log.json", json.dumps(log).encode()).notes)
    assert "reasoning was left out" in notes
    assert "audio, video or a document was left out" in notes


def test_promptfoo_keeps_context_apart_from_the_input():
    answered, called = run_of("promptfoo.json").cases
    assert answered.input["photo"].startswith(PHOTO)
    assert (answered.context, answered.steps) == (PASSAGES, [FOUND])
    assert called.input == "Cancel it."
    assert called.output[0]["tool_calls"][0]["function"]["name"] == "cancel_order"


def test_deepeval_keeps_what_was_retrieved_and_called():
    [case] = run_of("deepeval.json").cases
    assert case.input.startswith(f"Where is this order? ![]({PHOTO}")
    assert (case.context, case.steps) == (PASSAGES, [FOUND])
    assert case.metadata["context"] == ["Order 7 left on Monday."]


@pytest.mark.parametrize("name", ["inspect.eval", "promptfoo.json", "deepeval.json"])
def test_an_exports_image_is_stored(team, cli, name):
    assert cli("import", EXPORTS / name, "--run", "v1").code == 0
    case = team.session.scalars(select(Case).order_by(Case.position)).first()
    assert len(digests_in(case.input)) == 1
