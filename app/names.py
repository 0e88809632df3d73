"""The rule for names that people choose: of accounts, projects, runs, queues and annotators."""

import unicodedata

from secondread.app.errors import Refusal

MAX_NAME_LENGTH = 120


def clean_name(name: str, what: str, *, in_address: bool = False) -> str:
    name = unicodedata.normalize("NFC", name).strip()
    if not name:
        raise Refusal(f"The {what} needs a name.")
    if len(name) > MAX_NAME_LENGTH:
        raise Refusal(f"The {what}'s name is longer than {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise Refusal(f"The {what}'s name holds a line break or a control character.")
    if in_address and ("/" in name or "\\" in name or not name.strip(".")):
        raise Refusal(
            f"The {what}'s name is part of its address, so it cannot hold a slash or be only dots."
        )
    return name


def folded(name: str) -> str:
    """The form in which two spellings of one name are equal."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
