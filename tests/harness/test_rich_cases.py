"""Context, steps and images, on their way from a system to its judges and the workspace."""

import json
from base64 import b64encode

import pytest
from sqlalchemy import select

from secondread.app.models import Case, CaseImage
from secondread.app.runs.queries import find_run
from tests.support.pictures import data_url, mark, picture

RED = picture()
BLUE = picture("blue", "JPEG")
PASS = '{"reason": "Right.", "verdict": "pass"}'
CONTEXT = [{"text": "30 days."}]
STEPS = [{"tool": "find", "arguments": {"id": 7}, "result": "sent"}]


def only_case(team, name):
    run = find_run(team.session, team.project, name)
    return team.session.scalars(select(Case).filter_by(run_id=run.id)).one()


def image_part(provider, content, media_type):
    if provider == "anthropic":
        source = {"type": "base64", "media_type": media_type, "data": b64encode(content).decode()}
        return {"type": "image", "source": source}
    return {"type": "image_url", "image_url": {"url": data_url(content, media_type)}}


@pytest.mark.parametrize("provider", ["openai_compatible", "anthropic"])
def test_judge_gets_all_of_a_case_as_it_runs_and_once_it_is_stored(
    provider, folder, service, cli, team, request
):
    is_anthropic = provider == "anthropic"
    message = 200, {"content": [{"type": "text", "text": PASS}]}
    service.respond = lambda _: message if is_anthropic else service.completion(PASS)
    (folder.path / "red.png").write_bytes(RED)
    folder.write("cases.jsonl", json.dumps({"id": "a", "input": "Like ![this](red.png)?"}))
    reply = {"output": data_url(BLUE), "context": "30 days.", "steps": STEPS}
    folder.write("bot.py", f"def answer(input):\n    return {reply!r}")
    folder.configure(
        system={"callable": "bot:answer"}, evaluators=[service.judge(provider=provider)]
    )
    where = ["--config", folder.config]
    if is_anthropic:
        where += ["--server", request.getfixturevalue("server").url, "--token", team.token()]
    assert cli("run", *where[1:], "--run", "v1").code == 0
    assert cli("judge", "v1", *where).code == 0

    (_, _, live), (_, _, again) = service.requests
    assert live == again
    *images, task = live["messages"][-1]["content"]
    assert images == [
        {"type": "text", "text": "Image 1:"},
        image_part(provider, RED, "image/png"),
        {"type": "text", "text": "Image 2:"},
        image_part(provider, BLUE, "image/jpeg"),
    ]
    assert json.loads(task["text"].splitlines()[1]) == {
        "input": "Like [Image 1: this]?",
        "context": CONTEXT,
        "steps": STEPS,
        "answer": "[Image 2]",
    }
    case = only_case(team, "v1")
    assert (case.input, case.output) == (f"Like {mark(RED, 'this')}?", mark(BLUE))
    assert (case.context, case.steps) == (CONTEXT, STEPS)
    assert only_case(team, "v1-judged").identity == case.identity
    assert len(team.session.scalars(select(CaseImage)).all()) == 4


def test_service_gets_images_as_data_urls_and_gives_context_by_path(folder, service, cli, team):
    (folder.path / "red.png").write_bytes(RED)
    case = {"id": "a", "input": {"image": "red.png"}, "context": "web"}
    folder.write("cases.jsonl", json.dumps(case))
    service.respond = lambda _: (200, {"text": "Red.", "sources": ["30 days."]})
    http = {"url": service.url, "body": {"q": "{{input}}", "from": "{{metadata.context}}"}}
    paths = {"output_path": "text", "context_path": "sources", "steps_path": "calls"}
    folder.configure(system={"http": http | paths})
    assert cli("run", folder.config, "--run", "v1").code == 0
    assert service.requests[0][2] == {"q": {"image": data_url(RED)}, "from": "web"}
    case = only_case(team, "v1")
    assert (case.input, case.context, case.steps) == ({"image": mark(RED)}, CONTEXT, None)

    (folder.path / "red.png").write_text("Not found")
    result = cli("run", folder.config, "--run", "v2")
    assert result.code == 2 and "'red.png' is not a PNG" in result.err
    assert len(service.requests) == 1


def test_rag_keeps_its_masked_context_and_gives_it_to_the_judge(folder, service, monkeypatch):
    monkeypatch.setenv("INDEX_KEY", "sk-12345678")
    service.respond = lambda _: service.completion(PASS)
    folder.write(
        "bot.py",
        """
        def retrieve(input, depth):
            return [{"id": n, "text": "Use sk-12345678."} for n in range(3)]

        def generate(input, context=None):
            return "Yes."
        """,
    )
    rag = {"retrieve": "bot:retrieve", "generate": "bot:generate", "top_k": 1}
    folder.configure(system={"rag": rag}, evaluators=[service.judge()])
    kept = folder.execute(["a"])
    assert kept.cases["a"].context == [{"id": "0", "text": "Use ${INDEX_KEY}."}]
    assert "Use ${INDEX_KEY}." in service.requests[0][2]["messages"][-1]["content"]


def test_judge_has_a_new_version_for_each_part_that_a_system_starts_to_return(
    folder, service, cli, team
):
    service.respond = lambda _: service.completion(PASS)
    folder.write("cases.jsonl", '{"id": "a", "input": "a"}\n{"id": "b", "input": "b"}')

    def version_of(name):
        team.session.expire_all()
        return find_run(team.session, team.project, name).criteria[0].judge_version

    def run_with(name, first_reply):
        folder.write(
            f"{name}.py", f"def f(input):\n    return {first_reply!r} if input == 'a' else 1"
        )
        # The second go stores only a plain answer.
        folder.configure(
            system={"callable": f"{name}:f"}, evaluators=[service.judge()], budget={"cases": 1}
        )
        assert cli("run", folder.config, "--run", name).code == 5
        assert cli("run", folder.config, "--run", name, "--resume").code == 0
        return version_of(name)

    plain = run_with("plain", "Yes.")
    assert run_with("rag", {"output": "Yes.", "context": CONTEXT}) == f"{plain}+context"
    agent = {"output": data_url(BLUE), "context": [], "steps": STEPS}
    assert run_with("agent", agent) == f"{plain}+steps+images"
    folder.configure(evaluators=[service.judge()])
    assert cli("judge", "agent", "--config", folder.config).code == 0
    assert version_of("agent-judged") == version_of("agent")


def test_diagnosis_gives_the_system_its_images_again(folder, cli):
    (folder.path / "red.png").write_bytes(RED)
    case = {"id": "a", "input": {"image": "red.png"}, "expected": "Red", "gold_passages": ["1"]}
    folder.write("cases.jsonl", json.dumps(case))
    folder.write(
        "bot.py",
        """
        from pathlib import Path

        def retrieve(input, depth):
            Path(__file__).with_name("asked").write_text(input["image"])
            return [{"id": 1, "text": "Colours."}]

        def generate(input, context):
            return "Blue"
        """,
    )
    folder.configure(
        system={"rag": {"retrieve": "bot:retrieve", "generate": "bot:generate"}},
        evaluators=[{"type": "exact_match", "criterion": "right"}],
    )
    assert cli("run", folder.config, "--run", "v1").code == 0

    def asked():
        options = ["--criterion", "right", "--intervention", "top-k", "--config", folder.config]
        assert cli("diagnose", "v1", *options).code == 0
        return (folder.path / "asked").read_text()

    assert asked() == "red.png"
    (folder.path / "red.png").write_bytes(picture("blue"))
    assert asked() == f"![]({data_url(RED)})"
