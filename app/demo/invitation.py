"""Someone who has yet to join, for the People and Mail pages."""

from app.accounts.joining import invite
from app.demo.stage import Stage
from app.models import Role


def add(stage: Stage) -> None:
    invite(stage.session, "dara@example.org", Role.MEMBER, stage.owner)
