"""The tutorial's commands, as the page has them, print what the page quotes."""

import re
import shlex
import shutil
from types import SimpleNamespace

from tests.support.paths import ROOT
from tests.support.team import PASSWORD, Visitor, text_of
from tests.support.tutorial import FILES, is_right

PAGE = (ROOT / "docs" / "tutorial.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def commands():
    """Each command's arguments, and the lines quoted under it."""
    for step in "".join(blocks("console")).split("$ secondread ")[1:]:
        command, *quoted = step.splitlines()
        yield shlex.split(command), quoted


def has_line(output, quoted):
    """An ellipsis in the quote stands for any text."""
    pattern = ".*".join(map(re.escape, quoted.split("…")))
    return any(re.fullmatch(pattern, line) for line in output.splitlines())


def read_queue(reviewer, queue, run):
    """Label as the reader does in the browser, and return how many cases that took."""
    count = 0
    while case := reviewer.next_case(queue):
        reviewer.label(queue, "pass" if is_right(run, case[1]) else "fail")
        count += 1
    assert "That is enough to decide" in text_of(reviewer.get(f"/queues/{queue.id}/review"))
    return count


def test_the_commands_lead_to_two_decided_releases(app, cli, tmp_path):
    for name in ("week-1.csv", "week-2.csv", "release.yaml"):
        shutil.copy(FILES / name, tmp_path)
    cases_read = []
    for arguments, quoted in commands():
        result = cli(*arguments)
        assert result.code == 0, result
        for line in quoted:
            assert has_line(result.out + result.err, line), (line, result)
        if arguments[:2] == ["user", "add"]:
            cli("user", "password", "ana", "--password-stdin", stdin=PASSWORD)
        if arguments[:3] == ["queue", "open", "--for"]:
            queue = SimpleNamespace(id=len(cases_read) + 1)
            cases_read.append(read_queue(Visitor(app, "ana"), queue, run=arguments[3]))
    first_week, second_week = cases_read
    assert 25 <= first_week <= 70
    assert second_week <= 70


def test_the_files_are_as_the_page_shows_them():
    assert blocks("yaml") == [(FILES / "release.yaml").read_text()]
    assert (FILES / "week-1.csv").read_text().startswith(*blocks("csv"))
