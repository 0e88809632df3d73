"""Someone who has yet to join, for the People and Mail pages."""

from secondread.app.accounts.invitations import invite
from secondread.app.demo.stage import Stage
from secondread.app.models import Role


def add(stage: Stage) -> None:
    invite(stage.session, "dara@example.org", Role.MEMBER, stage.owner)
