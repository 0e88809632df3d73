"""The question types. Each is one module here and one template in `templates/questions`."""

from typing import Annotated

from pydantic import Field

from secondread.app.questions.base import CANT_TELL, Option, Question, Shown
from secondread.app.questions.choice import Choice
from secondread.app.questions.multi_choice import MultiChoice
from secondread.app.questions.paired_verdict import PairedVerdict
from secondread.app.questions.preference import Preference
from secondread.app.questions.score import Score
from secondread.app.questions.span import Span
from secondread.app.questions.text import Text
from secondread.app.questions.verdict import Verdict

AnyQuestion = Annotated[
    Verdict | Score | Preference | PairedVerdict | Choice | MultiChoice | Span | Text,
    Field(discriminator="type"),
]

__all__ = ["CANT_TELL", "AnyQuestion", "Option", "Question", "Shown"]
