"""`review` as a person meets it: the real program, on a real pseudo-terminal."""

import os
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import ExitStack

import pytest

from secondread.app.cli.review.keyboard import SECONDS_TO_PAUSE, SECONDS_TO_SEE
from secondread.app.files.records import CaseRecord
from secondread.app.models import Queue
from tests.support.servers import SECONDREAD

PROMPT = "[q] quit"
# Opening a terminal in a new session makes it the one whose Ctrl-C interrupts. Tests that
# run as a shell's background job would pass on that it is ignored.
ON_TERMINAL = """import os, signal, sys
os.login_tty(0)
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])
"""


class Session:
    def __init__(self, folder, *options):
        self.keys, self.screen = os.openpty()
        termios.tcsetwinsize(self.screen, (24, 80))
        self.modes, self.seen, self.unread = termios.tcgetattr(self.screen), "", b""
        command = [SECONDREAD, "review", "v1", "--criterion", "correct", "--by", "kim", *options]
        environment = {k: v for k, v in os.environ.items() if k not in ("LINES", "COLUMNS")}
        self.process = subprocess.Popen(
            [sys.executable, "-c", ON_TERMINAL, *command],
            stdin=self.screen,
            cwd=folder,
            env=environment,
        )

    def until(self, text):
        """What is printed from here up to that text."""
        while text.encode() not in self.unread:
            assert select.select([self.keys], [], [], 60)[0], self.seen + self.unread.decode()
            self.unread += os.read(self.keys, 65_536)
        before, found, self.unread = self.unread.partition(text.encode())
        self.seen += (printed := (before + found).decode())
        return printed

    def press(self, keys, until=PROMPT, after=SECONDS_TO_SEE + 0.1):
        time.sleep(after)
        os.write(self.keys, keys.encode())
        return self.until(until)

    def exit_code(self):
        code = self.process.wait(60)
        assert termios.tcgetattr(self.screen) == self.modes
        return code

    def close(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        os.close(self.keys), os.close(self.screen)


@pytest.fixture
def review(tmp_path):
    with ExitStack() as cleanup:

        def start(*options):
            session = Session(tmp_path, *options)
            cleanup.callback(session.close)
            return session

        yield start


def labelled(team):
    queue = team.session.get_one(Queue, 1)
    return [(label.answers["correct"], label.note) for label in team.labels(queue)]


def test_ctrl_c_keeps_every_label_and_the_same_command_resumes(team, review, tmp_path):
    team.run()
    (tmp_path / "release.yaml").write_text("rules: [{id: good, metric: correct, min: 0.9}]")
    (tmp_path / "rubric.md").write_text("Pass only what is true.")
    options = ("--sample", "6", "--rubric", "rubric.md")
    first = review(*options)
    assert "Pass only what is true." in first.until(PROMPT)
    assert "Case 2 of 6" in first.press("P")
    assert "Case 1 of 6" in first.press("u")
    first.press("nwrongg\x7f é\r")
    first.press("f")
    # Arrow keys end in letters that answer a case, such as C.
    assert "Case 3 of 6" in first.press("\x1b[C\x1bOFf")
    first.press("\x03", until="4 cases to go")
    assert first.exit_code() == 130
    assert labelled(team) == [("fail", "wrong é"), ("fail", "")]

    second = review(*options)
    assert "Case 3 of 6" in second.until(PROMPT)
    for key in "fff":
        second.press(key)
    second.press("p", until="That was the last case")
    assert "Case 6 of 6" in second.press("u")
    second.press("f\r", until="FAIL")
    assert (second.exit_code(), [value for value, _ in labelled(team)]) == (1, ["fail"] * 6)


def test_a_long_answer_is_paged_its_escapes_do_not_run_and_a_held_key_labels_once(team, review):
    answer = "\x1b]0;title\x07\x1b[2J\x9b31m\n" + "\n".join(f"line {n}" for n in range(30))
    team.store("v1", [CaseRecord(f"\x1b[2J{n}", "Question", answer) for n in range(9)])
    session = review()
    screenful = session.until(PROMPT)
    assert ("press Space" in screenful, "line 29" in screenful) == (True, False)
    assert "line 29" in session.press(" ")
    assert r"\x1b]0;title\x07\x1b[2J\x9b31m" in session.seen
    assert not any(escape in session.seen for escape in ("\x1b]", "\x1b[2J", "\x07", "\x9b"))

    session.press("p")
    time.sleep(0.2)
    for _ in range(15):
        os.write(session.keys, b"p")
        time.sleep(0.02)
    session.press("q", until="Your labels are saved")
    assert (session.exit_code(), labelled(team)) == (3, [("pass", "")])


def test_keys_typed_ahead_label_no_unread_case_and_an_undo_keeps_the_note(team, review):
    team.run()
    session = review("--sample", "6")
    session.until(PROMPT)
    session.press("nOdd\r")
    session.press("pf", until="not answered yet")
    assert labelled(team) == [("pass", "Odd")]
    session.press("u")
    session.press("f", after=SECONDS_TO_PAUSE)
    assert labelled(team) == [("fail", "Odd")]
