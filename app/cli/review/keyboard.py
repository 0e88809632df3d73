"""Single keys from a terminal, or from piped text."""

import os
import re
import select
import sys
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

# A held key repeats after such a pause, and then more quickly than anyone presses one.
REPEAT_PAUSE = (0.15, 1.0)
REPEAT_GAP = 0.11
# As on the review page: the least time to see a case, and the pause after a key that came sooner.
SECONDS_TO_SEE = 0.4
SECONDS_TO_PAUSE = 1.0

_END_OF_INPUT = "\x04"
_ERASE = ("\x7f", "\b")
# An arrow or function key ends in a letter, such as A or C, which must not become a label.
_KEY = re.compile(r"\x1b(?:\[\[?[0-?]*[ -/]*[@-~]|O.|[^\x1b])?|.", re.DOTALL)


class Keyboard:
    """Piped text, in which line breaks between keys mean nothing. Its end raises EOFError."""

    def key(self) -> str:
        while (key := sys.stdin.read(1)).isspace():
            pass
        if not key:
            raise EOFError
        return key.lower()

    def note_new_case(self) -> None:
        """Piped text answers cases unseen, on purpose."""

    def came_too_soon(self) -> bool:
        """Whether the last key came before the case could be seen."""
        return False

    def key_within(self, seconds: float, prompt: str) -> str | None:
        """A chance for second thoughts, which piped text does not have."""
        return None

    def line(self, start: str = "") -> str:
        typed = start + sys.stdin.readline()
        if typed == "\n":
            typed = sys.stdin.readline()
        click.echo()
        return typed.strip()


class Terminal(Keyboard):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._pending: list[str] = []
        self._last = ("", 0.0)
        self._ready_at = 0.0

    def note_new_case(self) -> None:
        self._ready_at = time.monotonic() + SECONDS_TO_SEE

    def came_too_soon(self) -> bool:
        _, pressed_at = self._last
        if pressed_at >= self._ready_at:
            return False
        self._ready_at = pressed_at + SECONDS_TO_PAUSE
        return True

    def key(self) -> str:
        while True:
            key = self._next()
            last, at = self._last
            paused = key == last and REPEAT_PAUSE[0] < time.monotonic() - at < REPEAT_PAUSE[1]
            self._last = (key, time.monotonic())
            if not (paused and self._skip_repeats(key)):
                return key.lower()

    def key_within(self, seconds: float, prompt: str) -> str | None:
        click.echo(prompt)
        with suppress(EOFError):
            if self._pending or select.select([self._descriptor], [], [], seconds)[0]:
                return self._next().lower()
        return None

    def line(self, start: str = "") -> str:
        typed = start
        click.echo(start, nl=False)
        while (key := self._next()) not in ("\n", "\r"):
            if key in _ERASE and typed:
                typed = typed[:-1]
                click.echo("\b \b", nl=False)
            elif key.isprintable():
                typed += key
                click.echo(key, nl=False)
        click.echo()
        return typed.strip()

    def _skip_repeats(self, key: str) -> bool:
        """Whether the key is being held. If so, this returns when it is let go."""
        held = False
        while not self._pending and select.select([self._descriptor], [], [], REPEAT_GAP)[0]:
            self._read()
            if set(self._pending) == {key}:
                held = True
                self._pending = []
        return held

    def _next(self) -> str:
        while not self._pending:
            self._read()
        if (key := self._pending.pop(0)) == _END_OF_INPUT:
            raise EOFError
        return key

    def _read(self) -> None:
        if not (pressed := os.read(self._descriptor, 65_536)):
            raise EOFError
        self._pending += _KEY.findall(pressed.decode(sys.stdin.encoding, "replace"))


@contextmanager
def keyboard() -> Iterator[Keyboard]:
    if not sys.stdin.isatty():
        yield Keyboard()
        return
    descriptor = sys.stdin.fileno()
    before = termios.tcgetattr(descriptor)
    try:
        tty.setcbreak(descriptor, termios.TCSANOW)
        yield Terminal(descriptor)
    finally:
        # Flushed, so that no stray key reaches the shell.
        termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)
