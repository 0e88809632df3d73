import json

from secondread.app.runs.queries import find_run


def test_run_groups_by_the_named_field_and_a_rejudged_run_keeps_the_groups(cli, folder, team):
    cases = ({"id": f"c{n}", "input": f"q{n}", "expected": "", "user": n % 3} for n in range(9))
    folder.write("cases.jsonl", "\n".join(map(json.dumps, cases)))
    folder.write("bot.py", "def answer(text):\n    print(file=open('calls', 'a'))\n    return text")
    evaluators = [{"type": "exact_match", "criterion": "ok"}]
    folder.configure(system={"callable": "bot:answer"}, evaluators=evaluators)

    refused = cli("run", folder.config, "--run", "v1", "--group", "usr")
    assert (refused.code, folder.lines("calls")) == (2, [])
    ran = cli("run", folder.config, "--run", "v1", "--group", "user")
    assert "The 9 cases form 3 groups, by user" in ran.out
    assert len(folder.lines("calls")) == 9

    assert cli("judge", "v1", "--config", folder.config, "--criterion", "ok").code == 0
    first, judged = (find_run(team.session, team.project, name) for name in ("v1", "v1-judged"))
    assert (judged.group_count, judged.digest) == (3, first.digest)
