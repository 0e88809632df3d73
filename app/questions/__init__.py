"""The question types. Each is one module here and one template in `templates/questions`."""

from typing import Annotated

from pydantic import Field

from app.questions.base import CANT_TELL, Option, Question, Shown
from app.questions.choice import Choice
from app.questions.multi_choice import MultiChoice
from app.questions.paired_verdict import PairedVerdict
from app.questions.preference import Preference
from app.questions.score import Score
from app.questions.span import Span
from app.questions.text import Text
from app.questions.verdict import Verdict

AnyQuestion = Annotated[
    Verdict | Score | Preference | PairedVerdict | Choice | MultiChoice | Span | Text,
    Field(discriminator="type"),
]

__all__ = ["CANT_TELL", "AnyQuestion", "Option", "Question", "Shown"]
