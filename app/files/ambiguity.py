"""The refusal that asks a question: the file can be read in more than one way."""

import shlex
from collections.abc import Mapping

from app.errors import Refusal
from app.remedies import on_a_page


class Ambiguity(Refusal):
    """`choices` gives the meaning of each value that the import option `option` can take.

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
