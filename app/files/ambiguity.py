"""The refusal that asks a question: the file can be read in more than one way."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from secondread.app.errors import Refusal
from secondread.app.remedies import on_a_page

_WITHOUT_THE_OPTION = {
    "sheet": "Put all the rows in one, or save each as a file of its own.",
    "quotes": 'Save it as XLSX, or put quotes around that cell and write a quote inside it as "".',
    "grades": "Write them as pass, fail or numbers.",
}


class Ambiguity(Refusal):
    """A refusal that asks how a file is meant.

    `choices` gives the meaning of each value that the import option `option` can take.

    Where the option is given by criterion, `criterion` says which is in question.
    """

    def __init__(
        self, message: str, option: str, choices: Mapping[str, str], criterion: str | None = None
    ) -> None:
        prefix = f"{criterion}=" if criterion else ""
        flags = (
            f"{meaning}: --{option} {shlex.quote(prefix + value)}"
            for value, meaning in choices.items()
        )
        super().__init__(message, () if on_a_page.get() else flags)
        self.option = option
        self.choices = choices
        self.criterion = criterion


@contextmanager
def offering_no_options() -> Iterator[None]:
    """For callers that take none of the import's options, so the file itself must be changed."""
    try:
        yield
    except Ambiguity as ambiguity:
        remedy = _WITHOUT_THE_OPTION[ambiguity.option]
        raise Refusal(f"{ambiguity.message} {remedy}") from ambiguity
