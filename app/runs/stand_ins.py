"""What stands for an id or a value of the metadata that was erased."""

import hmac
import re

from secondread.app.models import STAND_IN
from secondread.app.runs.segments import value_key

_STAND_IN = re.compile(f"{STAND_IN}[0-9a-f]{{16}}")


def is_stand_in(text: str) -> bool:
    return _STAND_IN.fullmatch(text) is not None


def stand_in(secret: str, name: str) -> str:
    """The same for a name wherever it is, so that runs still pair by their cases' ids."""
    if is_stand_in(name):
        return name
    return STAND_IN + hmac.digest(secret.encode(), name.encode(), "sha256")[:8].hex()


def value_stand_in(secret: str, text: str) -> str:
    """The same for all spellings that a segment takes for one value."""
    return stand_in(secret, value_key(text) or "")
