"""A case in the terminal, a screenful at a time, and the keys that answer it."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from secondread.app.cli.output import printable, say
from secondread.app.cli.review.keyboard import Keyboard
from secondread.app.content.plain import fields_text, passages_text, readable, steps_text
from secondread.app.labels.case_state import Answers
from secondread.app.labels.case_view import CaseView
from secondread.app.labels.reasons import failed_criteria, reasons_offered
from secondread.app.models import Queue
from secondread.app.questions import CANT_TELL, Option, Question, Shown
from secondread.app.questions.text import clean_text
from secondread.app.queues.settings import rubric_text, settings_of

WIDEST = 100
LINES_FOR_THE_PROMPT = 5
SECONDS_TO_UNDO_THE_LAST = 5


class Quit(Exception):
    """The reviewer has had enough for now."""


class Undo(Exception):
    """The reviewer wants their last label back."""


@dataclass(frozen=True)
class Given:
    answers: Answers
    note: str
    reasons: list[str]


def part(title: str, text: str) -> list[str]:
    """A bar before each line keeps users' text from passing for a heading or a prompt."""
    width = max(20, min(shutil.get_terminal_size().columns, WIDEST) - 2)
    lines = [
        piece
        for line in printable(text).split("\n")
        for piece in textwrap.wrap(line, width, tabsize=4, break_on_hyphens=False) or [""]
    ]
    return [title, *(f"│ {line}" for line in lines), ""]


def case_lines(view: CaseView) -> list[str]:
    lines = part("Metadata", fields_text(view.metadata)) if view.metadata else []
    lines += part("Input", readable(view.input))
    if view.expected is not None:
        lines += part("Expected", readable(view.expected))
    titles = ["Answer A", "Answer B"] if len(view.outputs) > 1 else ["Answer"]
    for index, (title, output) in enumerate(zip(titles, view.outputs, strict=True)):
        text = readable(output)
        lines += part(title if text.strip() else f"{title} (empty)", text)
        for judged in view.judged[index : index + 1]:
            said = f"{judged.judge}: {judged.verdict}\n{judged.reason or ''}"
            lines += part("The judge", said.strip())
    lines += _beneath("Steps", [steps_text(steps) for steps in view.steps])
    return lines + _beneath("Context", [passages_text(context) for context in view.contexts])


def _beneath(title: str, texts: list[str]) -> list[str]:
    """Of each answer, or once where they are the same."""
    if texts[0] != texts[-1]:
        return [*part(f"{title} of A", texts[0]), *part(f"{title} of B", texts[1])]
    return part(f"{title} of both" if len(texts) > 1 else title, texts[0]) if texts[0] else []


def _options(question: Question) -> list[Option]:
    return [*question.options, Option(CANT_TELL, "Can't tell", "c")]


class Screen:
    def __init__(self, keys: Keyboard, queue: Queue) -> None:
        self._keys = keys
        self._questions: Sequence[Question] = settings_of(queue).questions
        rubric = rubric_text(queue)
        self._rubric = part("Rubric", rubric or "\n".join(one.prompt for one in self._questions))
        self._queue = queue
        self._unread: list[str] = []
        self._note = ""
        if rubric:
            say("\n".join(["", *self._rubric[:-1]]))

    def ask(
        self,
        title: str,
        view: CaseView,
        after: Sequence[str] = (),
        note: str = "",
        only: Sequence[Question] = (),
    ) -> Given:
        """Show a case and ask each question, or `only` those. Raises Quit or Undo."""
        say(f"\n── {title} · {' '.join(view.key.split())} ──", bold=True)
        self._unread = [*case_lines(view), *after]
        self._note = note
        self._show_more()
        if note:
            say("\n".join(part("Your note, which is kept", note)))
        self._keys.note_new_case()
        answers = self._answers(only or self._questions, view.shown)
        # Someone who settles a split is not asked why.
        reasons = [] if only else self._reasons(answers)
        return Given(answers, self._note, reasons)

    def _reasons(self, answers: Answers) -> list[str]:
        """After a fail: one key for one reason, or + and a line of digits for several."""
        offered = reasons_offered(self._queue)
        if not (offered and failed_criteria(self._queue, answers)) or self._note:
            return []
        by_key = {str(number): reason for number, reason in enumerate(offered, 1)}
        say("Why does it fail?", bold=True)
        say("  ".join(f"[{key}] {reason}" for key, reason in by_key.items()))
        say("[+] several  [n] note  [0] or Enter: no reason")
        # The fail has been given, so leaving here keeps it.
        with suppress(EOFError):
            while (key := self._keys.key()) not in (*by_key, "+", "n", "0", "\n", "\r"):
                say("Give a reason's digit, or 0 for none.")
            if key == "n":
                self._obey(key)
            elif key == "+":
                say("Their digits, then Enter:")
                key = self._keys.line()
            chosen = [reason for digit, reason in by_key.items() if digit in key]
            say(f"→ {'; '.join(chosen) or 'No reason'}")
            return chosen
        return []

    def wants_last_back(self) -> bool:
        seconds = SECONDS_TO_UNDO_THE_LAST
        prompt = f"\nThat was the last case.  [u] undo, within {seconds} seconds  [Enter] finish"
        return self._keys.key_within(seconds, prompt) == "u"

    def _answers(self, questions: Sequence[Question], shown: Shown) -> Answers:
        """Undo goes back one question, and from the first to the case before."""
        answers: Answers = {}
        while len(answers) < len(questions):
            question = questions[len(answers)]
            try:
                given = [self._answer(question, side) for side in question.parts]
                answers[question.name] = question.parse(given, shown)
            except Undo:
                if not answers:
                    raise
                answers.popitem()
            except ValueError as error:
                say(f"Not saved: {error}.")
        return answers

    def _answer(self, question: Question, side: str) -> str:
        by_key = {option.key: option for option in _options(question)}
        self._prompt(question, side)
        while True:
            try:
                key = self._keys.key()
                starts_number = not question.options and key in tuple("0123456789-.,")
                if (key in by_key or starts_number) and self._keys.came_too_soon():
                    say("This case is not answered yet. Read it, then answer.")
                    continue
                if key in by_key:
                    say(f"→ {by_key[key].label}")
                    return by_key[key].value
                if starts_number:
                    return self._keys.line(key)
                if self._obey(key):
                    self._prompt(question, side)
            except EOFError:
                raise Quit from None

    def _obey(self, key: str) -> bool:
        if key in ("q", "u"):
            raise Quit if key == "q" else Undo
        if key == "r":
            say("\n".join(self._rubric))
        elif key == "n":
            say("Note, then Enter:")
            try:
                self._note = clean_text(self._keys.line())
            except ValueError as error:
                say(f"The note cannot be kept: {error}.")
        elif key in (" ", "\n") and self._unread:
            self._show_more()
        else:
            return False
        return True

    def _show_more(self) -> None:
        room = len(self._unread)
        if sys.stdout.isatty() and sys.stdin.isatty():
            room = max(5, shutil.get_terminal_size().lines - LINES_FOR_THE_PROMPT)
        shown = self._unread[:room]
        self._unread = self._unread[room:]
        say("\n".join(shown))
        if not any(self._unread):
            self._unread = []

    def _prompt(self, question: Question, side: str) -> None:
        if self._unread:
            say(f"… {len(self._unread):,} more lines: press Space", reverse=True)
        say(f"{question.prompt}{f' Answer {side}:' if side else ''}", bold=True)
        typed = [] if question.options else ["a number and Enter"]
        keys = [f"[{option.key}] {option.label.lower()}" for option in _options(question)]
        say("  ".join([*typed, *keys, " [n] note  [u] undo  [r] rubric  [q] quit"]))
